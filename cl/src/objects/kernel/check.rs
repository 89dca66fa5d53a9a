//! Whether an argument suits its parameter.
//!
//! Where nothing but a typedef's name is known, this checks what can be known, and never refuses
//! a call that could be right.

use super::{
    Arg,
    arg::{Element, Value},
    signature::{Kind, Parameter, Signature},
};
use crate::{
    base::{
        Error, ErrorKind, Result, bail, ensure, enums::KernelArgAccessQualifier as Access,
        format_err, sys, types::Scalar,
    },
    runtime::{Allocation, Span},
};

impl Parameter {
    #[cold]
    pub(super) fn check_type(&self, arg: &Arg<'_>) -> Result<()> {
        if self.accepts(arg) {
            return Ok(());
        }
        let name = self.element_name();
        let meaning = match (self.builtin, self.layout) {
            (Some(builtin), _) if builtin.to_string() != name => {
                format!(", where `{name}` is `{builtin}`")
            }
            (None, Some((size, _))) => format!(", where `{name}` has {size} bytes"),
            _ => String::new(),
        };
        bail!(Argument, "expected `{self}`{meaning}, but got {arg:?}; pass {}", self.advice())
    }

    /// Checks that a pointer to `span` is aligned as the kernel's compiler assumes.
    pub(super) fn check_alignment(&self, span: Span<'_>) -> Result<()> {
        let Some((_, alignment)) = self.layout else { return Ok(()) };
        let address = span.address();
        ensure!(
            address.position().is_multiple_of(alignment),
            Misaligned,
            "the view starts at byte {} of its {}, at the address {:#x}, but a `{}` must \
             start at a multiple of {alignment} bytes; move the view, or take a pointer to \
             scalars and use `vload`",
            span.offset,
            address.kind(),
            address.position(),
            self.element_name()
        );
        Ok(())
    }

    /// Unlike a pointer's, an image's qualifier says for certain that the kernel writes.
    pub(super) fn check_image_borrow(&self, by_mut: bool) -> Result<()> {
        ensure!(
            by_mut || self.info.access != Access::WRITE_ONLY,
            Argument,
            "the kernel writes this image, so pass it as `&mut`, not `&`"
        );
        Ok(())
    }

    /// Whether the kernel may write `memory` through this parameter. That it was passed by `&`
    /// proves nothing, since many kernels omit `const`.
    #[inline(always)]
    pub(super) fn may_write(&self, memory: &Allocation) -> bool {
        !self.is_read_only && memory.flags & sys::CL_MEM_READ_ONLY == 0
    }

    /// Explains the driver's refusal of `arg`. It checks what the signature does not tell, such as
    /// the size of a struct.
    #[cold]
    pub(super) fn explain_refusal(&self, arg: &Arg<'_>, error: Error) -> Error {
        if error.code().is_none() {
            // The call never reached the driver.
            return error;
        }
        let kind = if error.is_shortage() { error.kind() } else { ErrorKind::Argument };
        let wanted = if self.kind == Kind::Unknown { "".into() } else { format!(" for `{self}`") };
        error.explain(kind, format!("the driver does not take {arg:?}{wanted}"))
    }

    fn accepts(&self, arg: &Arg<'_>) -> bool {
        match (arg.0, self.kind) {
            (Value::Bytes(_, element), Kind::Value)
            | (Value::Pipe { element, .. }, Kind::Pipe | Kind::ImageOrPipe) => {
                self.takes_value(element)
            }
            (Value::Memory { element, .. }, Kind::Pointer)
            | (Value::Local { element, .. }, Kind::Local) => self.takes_memory_of(element),
            (Value::Image { c_type, .. }, Kind::Image) => self.info.type_name.trim() == c_type,
            (Value::Image { .. }, Kind::ImageOrPipe)
            | (Value::Sampler(_) | Value::DeviceQueue(_), Kind::Value) => self.is_typedef(),
            (_, Kind::Unknown)
            | (Value::Null, Kind::Pointer)
            | (Value::Sampler(_), Kind::Sampler)
            | (Value::DeviceQueue(_), Kind::DeviceQueue) => true,
            _ => false,
        }
    }

    /// A type that OpenCL C has no name for, such as a newtype, passes by its size.
    fn takes_value(&self, element: &Element) -> bool {
        match (self.builtin, element.builtin()) {
            (Some(wanted), Some(given)) => {
                same_scalar(wanted.scalar, given.scalar) && wanted.lanes == given.lanes
            }
            _ => {
                self.layout.is_none_or(|(size, _)| element.size == size)
                    && self.suits_array(element)
            }
        }
    }

    fn takes_memory_of(&self, element: &Element) -> bool {
        let Some((size, _)) = self.layout else { return true };
        match (self.builtin, element.builtin()) {
            // Rust's text is `u8`, and a `bool` has no sign.
            (Some(wanted), Some(given))
                if given.size() == 1
                    && (wanted.scalar == Scalar::Char || self.element_name() == "bool") =>
            {
                true
            }
            // A pointer to vectors also takes memory of their scalars, and one to arrays takes vectors.
            (Some(wanted), Some(given)) => {
                same_scalar(wanted.scalar, given.scalar)
                    && (given.lanes == 1 || given.lanes == wanted.lanes || self.points_to_arrays())
            }
            (Some(_), None) => element.size.is_multiple_of(size) && self.suits_array(element),
            // Plain numbers may stand for structs.
            (None, _) => {
                element.size == size
                    || element.is_plain_numbers()
                    || (element.is_array() && element.size.is_multiple_of(size))
            }
        }
    }

    /// An array stands only for a built-in type of its own scalar, unless it is one of bytes.
    fn suits_array(&self, element: &Element) -> bool {
        match (self.builtin, element.scalar_of_array()) {
            (_, Some(Scalar::Uchar | Scalar::Char)) => true,
            (Some(wanted), Some(given)) => same_scalar(wanted.scalar, given),
            _ => true,
        }
    }

    /// Whether nothing is known of the type but a name unlike `struct S`, so it may hide any type.
    fn is_typedef(&self) -> bool {
        self.layout.is_none() && !self.info.type_name.contains(' ')
    }

    /// What to pass instead.
    fn advice(&self) -> String {
        let of = |what: &str| match self.builtin {
            Some(builtin) => format!("{what} of `{}`", builtin.rust_name()),
            None => self
                .layout
                .map_or(what.into(), |(size, _)| format!("{what} of a type of {size} bytes")),
        };
        match (self.kind, self.builtin) {
            // A bare literal is an `i32` or an `f64`, which is the usual mistake.
            (Kind::Value, Some(builtin))
                if builtin.lanes == 1 && builtin.scalar != Scalar::Half =>
            {
                format!("a value of type `{0}`, such as `1{0}`", builtin.rust_name())
            }
            (Kind::Value, Some(builtin)) => format!("a value of type `{}`", builtin.rust_name()),
            (Kind::Value, None) | (Kind::Unknown, _) => of("a `Pod` value"),
            (Kind::Pointer, _) => of("a buffer"),
            (Kind::Local, _) => of("a `cl::Local`"),
            (Kind::Pipe, _) => of("a pipe"),
            (Kind::Image, _) => "an image of that kind".into(),
            (Kind::ImageOrPipe, _) => of("an image or a pipe"),
            (Kind::Sampler, _) => "a `&Sampler`".into(),
            (Kind::DeviceQueue, _) => "a `&DeviceQueue`".into(),
        }
    }
}

/// `cl_half` is a `u16`.
fn same_scalar(wanted: Scalar, given: Scalar) -> bool {
    wanted == given || (wanted, given) == (Scalar::Half, Scalar::Ushort)
}

impl Signature {
    /// Whether no parameter could be a handle of a kind that is hidden, as by a typedef.
    pub(super) fn shows_every_kind(&self) -> bool {
        self.parameters.iter().all(|parameter| match parameter.kind {
            Kind::Value => !parameter.is_typedef(),
            Kind::ImageOrPipe | Kind::Unknown => false,
            _ => true,
        })
    }

    /// For `args` whose only `&mut` are read, while one that is passed by `&` may be written.
    #[cold]
    pub(super) fn swapped(&self, args: &[Arg<'_>]) -> Error {
        let (mut input, mut output) = (String::new(), String::new());
        for (arg, parameter) in args.iter().zip(&self.parameters[..]) {
            let named = format!("{} is a `{parameter}`", parameter.argument_name());
            match arg.0 {
                Value::Memory { writes: true, .. } | Value::Image { writes: true, .. } => {
                    input = named
                }
                Value::Memory { span: Span { allocation, .. }, .. }
                | Value::Image { allocation, .. }
                    if parameter.may_write(allocation) =>
                {
                    output = named
                }
                _ => {}
            }
        }
        format_err!(
            Argument,
            "the input and output of the kernel {self} seem swapped: {input} but got `&mut`, and \
             {output} but got `&`; pass `&` to what the kernel reads, and `&mut` to what it writes"
        )
    }

    #[cold]
    pub(super) fn wrong_count(&self, given: usize) -> Error {
        let wanted = self.parameters.len();
        let plural = if wanted == 1 { "" } else { "s" };
        let message = format!("the kernel {self} takes {wanted} argument{plural}, but got {given}");
        let error = Error::new(ErrorKind::Argument, message);
        match self.parameters.get(given) {
            Some(missing) => error.followed_by(format!("; {} is missing", missing.argument_name())),
            None => error,
        }
    }
}
