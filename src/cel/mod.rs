//! The Common Expression Language, as the API server compiles, costs and runs it.
