//! Input at and past each limit, and surroundings that fail.
