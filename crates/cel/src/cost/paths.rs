//! The paths by which the server's estimator finds a value's declared size.
//!
//! Two of its quirks change verdicts, so both are kept. It skips a path's first step unread, so
//! whatever starts a path has the size of `self`. And its paths are Go slices, which share spare
//! capacity: after `x.a`, reading `x.b` can turn the first path into the second.

use crate::types::{Declaration, Type};

#[derive(Clone, Copy)]
pub enum Step<'t> {
    Field(&'t str),
    /// An item of a list, or a value of a map.
    Element,
    Key,
    /// A variable's name, or a list's index: no declaration lies that way.
    Other,
}

/// Like a Go slice, a path is the start of a buffer that other paths may share.
#[derive(Clone, Copy, Default)]
pub struct Path {
    buffer: usize,
    length: usize,
}

impl Path {
    pub fn is_empty(self) -> bool {
        self.length == 0
    }
}

#[derive(Default)]
pub struct Paths<'t> {
    buffers: Vec<Vec<Step<'t>>>,
}

/// The server gives a map's keys no size.
static KEY: Declaration = Declaration {
    ty: Type::String,
    max_size: 0,
    element: None,
};

impl<'t> Paths<'t> {
    fn steps(&self, path: Path) -> &[Step<'t>] {
        self.buffers
            .get(path.buffer)
            .and_then(|buffer| buffer.get(..path.length))
            .unwrap_or_default()
    }

    /// Acts like Go's `append`, which writes in place if there is spare capacity, and else doubles
    /// the capacity.
    pub fn append(&mut self, path: Path, step: Step<'t>) -> Path {
        // An empty path has no buffer of its own.
        if !path.is_empty()
            && let Some(buffer) = self.buffers.get_mut(path.buffer)
            && let Some(spare) = buffer.get_mut(path.length)
        {
            *spare = step;
            return Path {
                buffer: path.buffer,
                length: path.length + 1,
            };
        }
        self.copy_and_append(path, step)
    }

    pub fn copy_and_append(&mut self, path: Path, step: Step<'t>) -> Path {
        let mut buffer = self.steps(path).to_vec();
        buffer.resize((path.length + 1).next_power_of_two(), step);
        self.buffers.push(buffer);
        Path {
            buffer: self.buffers.len() - 1,
            length: path.length + 1,
        }
    }

    pub fn follow<'d>(&self, path: Path, root: &'d Declaration) -> Option<&'d Declaration> {
        let mut declaration = root;
        for step in self.steps(path).get(1..)? {
            declaration = match (step, &declaration.ty) {
                (Step::Field(name), Type::Object(object)) => object.field(name)?,
                (Step::Element, _) => declaration.element.as_deref()?,
                (Step::Key, Type::Map(..)) => &KEY,
                _ => return None,
            };
        }
        Some(declaration)
    }
}
