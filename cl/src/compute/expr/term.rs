//! The graph behind an expression, with types as values.

use std::sync::Arc;

use bytemuck::pod_read_unaligned;

use crate::{
    base::{Error, ErrorKind, Result},
    compute::number::{Class, Element, Sealed, Type},
    objects::View,
};

/// How many operations an expression may have. It also bounds the recursion that walks or drops one.
pub(crate) const MAX_OPERATIONS: usize = 1000;

/// An expression without its static type. Clones share one node, which a kernel computes once.
///
/// Making a term never fails. A mistake gives an [`Invalid`](Kind::Invalid) one, and so does every
/// term that is made of it.
#[derive(Clone)]
pub(crate) struct Term<'a>(Arc<Node<'a>>);

struct Node<'a> {
    ty: Type,
    /// `None` if all elements are the same, so that it fits any length.
    len: Option<usize>,
    depth: usize,
    kind: Kind<'a>,
}

pub(crate) enum Kind<'a> {
    /// A number, as the low bits of this.
    Constant(u64),
    /// An array's length, as a `u64`. Unlike equal constants, equal lengths share a parameter.
    Length(usize),
    /// One number in device memory.
    Scalar(View<'a, u8>),
    /// The elements of device memory.
    Load(View<'a, u8>),
    /// Each element's index.
    Index,
    /// The 32-bit or 64-bit words of Philox's stream, from the block that has this counter.
    Random {
        key: u64,
        counter: u128,
    },
    /// What a closure is given. The call that made it says what it stands for.
    Placeholder,
    Apply(Operation, Vec<Term<'a>>),
    /// The elements of `source` at each `index`, which is a `usize` within its length.
    At {
        source: Term<'a>,
        index: Term<'a>,
    },
    Invalid(Error),
}

/// How OpenCL C spells an operation.
#[derive(Clone, PartialEq)]
pub(crate) enum Operation {
    /// An operator that means the same as in Rust.
    Infix(&'static str),
    /// A built-in function.
    BuiltIn(&'static str),
    /// A macro of `operations.cl`. It takes the result's type, and then the operands.
    Macro(&'static str),
    /// The operand's bits as the result's type.
    Reinterpret,
    User(Arc<UserFunction>),
}

#[derive(Debug, PartialEq)]
pub(crate) struct UserFunction {
    pub(crate) name: String,
    pub(crate) source: String,
}

impl<'a> Term<'a> {
    pub(crate) fn leaf(ty: Type, len: Option<usize>, kind: Kind<'a>) -> Self {
        Self(Arc::new(Node { ty, len, depth: 1, kind }))
    }

    pub(crate) fn invalid(ty: Type, error: Error) -> Self {
        Self::leaf(ty, None, Kind::Invalid(error))
    }

    pub(crate) fn constant<T: Element>(value: T) -> Self {
        let stored = value.to_stored();
        let bytes = bytemuck::bytes_of(&stored);
        let bits = match bytes.len() {
            1 => bytes[0].into(),
            2 => pod_read_unaligned::<u16>(bytes).into(),
            4 => pod_read_unaligned::<u32>(bytes).into(),
            _ => pod_read_unaligned(bytes),
        };
        Self::from_bits(T::TYPE, bits)
    }

    /// The constant of type `ty` that has the low bits of `bits`.
    pub(crate) fn from_bits(ty: Type, bits: u64) -> Self {
        Self::leaf(ty, None, Kind::Constant(bits))
    }

    /// The elements of type `ty` in `bytes`.
    pub(crate) fn load(ty: Type, bytes: View<'a, u8>) -> Self {
        Self::leaf(ty, Some(bytes.len() / ty.size()), Kind::Load(bytes))
    }

    pub(crate) fn index(len: usize) -> Self {
        Self::leaf(usize::TYPE, Some(len), Kind::Index)
    }

    pub(crate) fn ty(&self) -> Type {
        self.0.ty
    }

    pub(crate) fn len(&self) -> Option<usize> {
        self.0.len
    }

    pub(crate) fn kind(&self) -> &Kind<'a> {
        &self.0.kind
    }

    /// The same for clones of one term, and for no other term that is alive.
    pub(crate) fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// Whether one parameter of a kernel can serve both.
    pub(crate) fn is_same_input(&self, other: &Self) -> bool {
        use Kind::{Length, Load, Scalar};
        match (self.kind(), other.kind()) {
            (Load(a), Load(b)) | (Scalar(a), Scalar(b)) => a.ptr_eq(b),
            (Length(a), Length(b)) => a == b,
            _ => self.id() == other.id(),
        }
    }

    /// Gives the mistake that was made in building this, if any.
    pub(crate) fn check(&self) -> Result<()> {
        match self.kind() {
            Kind::Invalid(error) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    /// The length, for a call that has no other way to learn one.
    pub(crate) fn required_len(&self) -> Result<usize> {
        self.check()?;
        self.len().ok_or_else(|| {
            let message = "the expression has no length, since it is made of single numbers; \
                           it needs a buffer, an `index` or random numbers";
            Error::new(ErrorKind::InvalidInput, message)
        })
    }

    /// `operation` on each element of `operands`, which gives a `ty`.
    pub(crate) fn apply(ty: Type, operation: Operation, operands: Vec<Self>) -> Self {
        let len = operands.iter().try_fold(None, |len, operand| common_len(len, operand.len()));
        match (depth_above(&operands), len) {
            (Err(error), _) | (_, Err(error)) => Self::invalid(ty, error),
            (Ok(depth), Ok(len)) => {
                Self(Arc::new(Node { ty, len, depth, kind: Kind::Apply(operation, operands) }))
            }
        }
    }

    /// [`apply`](Self::apply), for an operation on the values of numbers rather than on their bits.
    /// It works on a `half` by way of `float`.
    pub(crate) fn compute(ty: Type, operation: Operation, operands: Vec<Self>) -> Self {
        let widen = |operand: Self| match operand.ty().is_half() {
            true => operand.cast(f32::TYPE),
            false => operand,
        };
        let operands = operands.into_iter().map(widen).collect();
        Self::apply(if ty.is_half() { f32::TYPE } else { ty }, operation, operands).cast(ty)
    }

    /// Converts as Rust's `as` does.
    pub(crate) fn cast(self, to: Type) -> Self {
        let from = self.ty();
        let name = match (from.class, to.class) {
            _ if from == to => return self,
            _ if from.is_half() && to == f32::TYPE => "FROM_HALF",
            _ if from.is_half() || (to.is_half() && !from.is_float()) => {
                return self.cast(f32::TYPE).cast(to);
            }
            _ if to.is_half() => "TO_HALF",
            (Class::Float, Class::Signed | Class::Unsigned) => "SATURATE",
            _ => "CAST",
        };
        Self::apply(to, Operation::Macro(name), vec![self])
    }

    /// The elements at each `index`, which is an integer, and `default` where that is out of range.
    pub(crate) fn gather(self, index: Self, default: Self) -> Self {
        let ty = self.ty();
        // A negative index becomes a huge one.
        let index = index.cast(u64::TYPE);
        let len = Self::leaf(u64::TYPE, None, Kind::Length(self.len().unwrap_or(usize::MAX)));
        let in_range = Self::apply(bool::TYPE, Operation::Infix("<"), vec![index.clone(), len]);
        // Both sides of a choice are computed, so each index has to be one that can be read.
        let readable =
            Self::apply(usize::TYPE, Operation::Macro("OR_ZERO"), vec![in_range.clone(), index]);
        let source = if self.len() == Some(0) { Self::from_bits(ty, 0) } else { self };
        let parts = [source, readable];
        let found = match (depth_above(&parts), parts) {
            (Err(error), _) => Self::invalid(ty, error),
            (Ok(depth), [source, index]) => {
                let len = index.len();
                Self(Arc::new(Node { ty, len, depth, kind: Kind::At { source, index } }))
            }
        };
        in_range.select(found, default)
    }

    /// `then` where this `bool` or integer is not zero, and `otherwise` elsewhere.
    pub(crate) fn select(self, then: Self, otherwise: Self) -> Self {
        Self::apply(then.ty(), Operation::Macro("SELECT"), vec![self, then, otherwise])
    }
}

/// The length of what is made of two parts, element by element.
pub(crate) fn common_len(a: Option<usize>, b: Option<usize>) -> Result<Option<usize>> {
    match (a, b) {
        (Some(a), Some(b)) if a != b => {
            let message = format!(
                "cannot pair {a} elements with {b}; the lengths must be equal, so slice the longer one"
            );
            Err(Error::new(ErrorKind::OutOfBounds, message))
        }
        _ => Ok(a.or(b)),
    }
}

/// The depth of a term that is made of `parts`, if those are valid.
fn depth_above(parts: &[Term<'_>]) -> Result<usize> {
    parts.iter().try_for_each(Term::check)?;
    let deepest = parts.iter().map(|part| part.0.depth).max().unwrap_or(0);
    if deepest < MAX_OPERATIONS { Ok(deepest + 1) } else { Err(too_large()) }
}

pub(crate) fn too_large() -> Error {
    let message = format!(
        "the expression has more than {MAX_OPERATIONS} operations; `eval` a part of it first"
    );
    Error::new(ErrorKind::InvalidInput, message)
}
