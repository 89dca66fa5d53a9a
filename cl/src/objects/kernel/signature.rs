//! A kernel's parameters, as far as the driver describes them.

use std::fmt;

use crate::{
    base::{
        ErrorCode, Result, bail,
        enums::{KernelArgAccessQualifier as Access, KernelArgAddressQualifier as AddressSpace},
        flags::KernelArgTypeQualifier as Qualifiers,
        sys, try_map,
        types::Builtin,
    },
    driver,
    objects::Program,
    runtime::Owned,
};

/// No device has room for more parameters, so a larger count is a bad reply.
const MOST_PARAMETERS: u32 = 1 << 16;

pub(super) struct Signature {
    pub(super) name: String,
    pub(super) parameters: Vec<Parameter>,
    /// False if the driver says nothing but their number, as some do for binaries and IL.
    pub(super) is_described: bool,
}

/// The driver's answers about one parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ParameterInfo {
    pub(crate) name: String,
    pub(crate) type_name: String,
    pub(crate) address: AddressSpace,
    pub(crate) access: Access,
    pub(crate) qualifiers: Qualifiers,
}

pub(super) struct Parameter {
    pub(super) index: u32,
    pub(super) info: ParameterInfo,
    pub(super) kind: Kind,
    /// The type of the value, or of what it points to, if it is known to be a number or a vector.
    pub(super) builtin: Option<Builtin>,
    /// The size and alignment of that type, if they are known.
    pub(super) layout: Option<(usize, usize)>,
    /// The signature proves that the kernel does not write this memory.
    pub(super) is_read_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A number, vector or struct, or an unknown typedef that may even hide a sampler.
    Value,
    /// To `global` or `constant` memory.
    Pointer,
    Local,
    Image,
    Pipe,
    /// A typedef of an image, or a pipe on a driver that does not flag them.
    ImageOrPipe,
    Sampler,
    DeviceQueue,
    /// The driver says nothing of it, or nothing that makes sense.
    Unknown,
}

impl Signature {
    pub(super) fn read(
        kernel: &Owned<sys::_cl_kernel>,
        program: &Program,
        name: &str,
    ) -> Result<Self> {
        let raw = kernel.raw();
        // SAFETY: the kernel is valid.
        let count = unsafe { parameter_count(raw) }?;
        let described = match program.saved_kernel(name).map(|saved| &saved.parameters) {
            Some(saved) if saved.len() == count as usize => Some(saved.clone()),
            // SAFETY: the kernel is valid.
            _ => unsafe { ParameterInfo::read_all(raw) }?,
        };
        let is_described = described.is_some();
        let all = described.unwrap_or_else(|| vec![ParameterInfo::BLANK; count as usize]);
        let mut parameters = vec![];
        for info in all {
            let mut parameter = Parameter::new(parameters.len() as u32, info);
            parameter.learn_type(program)?;
            parameters.push(parameter);
        }
        Ok(Self { name: name.into(), parameters, is_described })
    }
}

/// # Safety
/// `kernel` is valid.
unsafe fn parameter_count(kernel: sys::cl_kernel) -> Result<u32> {
    // SAFETY: the caller's promise.
    let count = unsafe { driver::get_kernel_info(kernel, sys::CL_KERNEL_NUM_ARGS) }?;
    if count > MOST_PARAMETERS {
        bail!(Driver, "the driver says that a kernel has {count} parameters");
    }
    Ok(count)
}

impl ParameterInfo {
    const BLANK: Self = Self {
        name: String::new(),
        type_name: String::new(),
        address: AddressSpace::PRIVATE,
        access: Access::NONE,
        qualifiers: Qualifiers::empty(),
    };

    /// `None` if the driver has no descriptions.
    ///
    /// # Safety
    /// `kernel` is valid.
    pub(crate) unsafe fn read_all(kernel: sys::cl_kernel) -> Result<Option<Vec<Self>>> {
        use driver::get_kernel_arg_info as ask;
        // SAFETY: the caller's promise, and no field is a handle.
        let all: Result<_> = unsafe {
            let read = |index| {
                Ok(Self {
                    type_name: ask(kernel, index, sys::CL_KERNEL_ARG_TYPE_NAME)?,
                    address: ask(kernel, index, sys::CL_KERNEL_ARG_ADDRESS_QUALIFIER)?,
                    access: ask(kernel, index, sys::CL_KERNEL_ARG_ACCESS_QUALIFIER)?,
                    qualifiers: ask(kernel, index, sys::CL_KERNEL_ARG_TYPE_QUALIFIER)?,
                    name: ask(kernel, index, sys::CL_KERNEL_ARG_NAME)?,
                })
            };
            try_map(0..parameter_count(kernel)?, read)
        };
        match all {
            Err(error) if error.code() == Some(ErrorCode::KERNEL_ARG_INFO_NOT_AVAILABLE) => {
                Ok(None)
            }
            all => all.map(Some),
        }
    }
}

impl Parameter {
    fn new(index: u32, mut info: ParameterInfo) -> Self {
        if let Some((element, lengths)) = info.type_name.split_once('[')
            && lengths.ends_with('*')
        {
            info.type_name = format!("{}[{lengths}", without_qualifiers(element));
        }
        let type_name = info.type_name.trim();
        let has_access =
            [Access::READ_ONLY, Access::WRITE_ONLY, Access::READ_WRITE].contains(&info.access);
        let kind = match info.address {
            _ if info.qualifiers.contains(Qualifiers::PIPE) => Kind::Pipe,
            AddressSpace::LOCAL => Kind::Local,
            _ if type_name == "sampler_t" => Kind::Sampler,
            _ if type_name == "queue_t" => Kind::DeviceQueue,
            AddressSpace::GLOBAL | AddressSpace::CONSTANT if type_name.ends_with('*') => {
                Kind::Pointer
            }
            _ if has_access && is_image(type_name) => Kind::Image,
            AddressSpace::GLOBAL if has_access => Kind::ImageOrPipe,
            AddressSpace::GLOBAL | AddressSpace::CONSTANT => Kind::Pointer,
            AddressSpace::PRIVATE if !type_name.is_empty() => Kind::Value,
            _ => Kind::Unknown,
        };
        let is_read_only = match kind {
            Kind::Pointer => {
                info.address == AddressSpace::CONSTANT
                    // On a typedef'd pointer, `const` may be about the pointer itself.
                    || (type_name.ends_with('*') && info.qualifiers.contains(Qualifiers::CONST))
            }
            Kind::Image | Kind::ImageOrPipe => info.access == Access::READ_ONLY,
            _ => false,
        };
        Self { index, info, kind, builtin: None, layout: None, is_read_only }
    }

    fn learn_type(&mut self, program: &Program) -> Result<()> {
        let name = self.element_name();
        let word = |on_32_bits, on_64_bits| -> Result<_> {
            let devices = program.devices();
            let bits = devices[0].address_bits()?;
            let agree =
                devices.iter().all(|it| it.address_bits().is_ok_and(|theirs| theirs == bits));
            Ok(Builtin::parse(if bits == 32 { on_32_bits } else { on_64_bits }).filter(|_| agree))
        };
        let builtin = match name.strip_prefix("atomic_").unwrap_or(name) {
            "bool" if self.kind != Kind::Value => Builtin::parse("uchar"),
            "size_t" | "uintptr_t" => word("uint", "ulong")?,
            "ptrdiff_t" | "intptr_t" => word("int", "long")?,
            name => Builtin::parse(name),
        };
        if let Some(builtin) = builtin {
            (self.builtin, self.layout) = (Some(builtin), Some((builtin.size(), builtin.size())));
        } else if matches!(self.kind, Kind::Value | Kind::Pointer | Kind::Local | Kind::Pipe)
            && let Some(named) = program.named_type(name)?
            && (named.builtin.is_some() || !self.points_to_arrays())
        {
            (self.builtin, self.layout) = (named.builtin, Some((named.size, named.alignment)));
        }
        Ok(())
    }

    /// Whether it is declared as in `float (*rows)[4]`.
    pub(super) fn points_to_arrays(&self) -> bool {
        self.info.type_name.contains('[')
    }

    /// The name of the value's type, of what it points to, or of the elements of that array.
    pub(super) fn element_name(&self) -> &str {
        let name = self.info.type_name.trim();
        let name = name.split_once('[').map_or(name, |(element, _)| element);
        name.strip_suffix('*').unwrap_or(name).trim_end()
    }

    /// What errors call the argument for this parameter, such as ``argument 1 (`x`)``.
    pub(super) fn argument_name(&self) -> String {
        match &*self.info.name {
            "" => format!("argument {}", self.index),
            name => format!("argument {} (`{name}`)", self.index),
        }
    }
}

/// Drivers spell an array's element in full, as in `const __global unsigned char[6]*`. This gives it
/// as they would for a plain pointer: `uchar`.
fn without_qualifiers(element: &str) -> String {
    const QUALIFIERS: [&str; 5] = ["const", "volatile", "__global", "__constant", "__local"];
    let words: Vec<_> = element.split_whitespace().filter(|it| !QUALIFIERS.contains(it)).collect();
    match words[..] {
        ["unsigned", name] => format!("u{name}"),
        ["signed", name] => name.into(),
        _ => words.join(" "),
    }
}

/// Whether this is one of OpenCL C's own image types, such as `image2d_array_t`.
fn is_image(type_name: &str) -> bool {
    ["image1d_", "image2d_", "image3d_"].iter().any(|kind| type_name.starts_with(kind))
        && type_name.ends_with("_t")
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |it: &Parameter| format!("{it} {}", it.info.name).trim_end().to_owned();
        let parameters: Vec<_> = self.parameters.iter().map(text).collect();
        write!(f, "{}({})", self.name, parameters.join(", "))
    }
}

/// The type, as the source would spell it.
impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let access = match self.info.access {
            Access::READ_ONLY => "read_only ",
            Access::WRITE_ONLY => "write_only ",
            _ => "read_write ",
        };
        let (first, second) = match self.kind {
            Kind::Pointer if self.info.address == AddressSpace::CONSTANT => ("constant ", ""),
            Kind::Pointer => ("global ", if self.is_read_only { "const " } else { "" }),
            Kind::Local => ("local ", ""),
            Kind::Image | Kind::ImageOrPipe => (access, ""),
            Kind::Pipe => (access, "pipe "),
            Kind::Value | Kind::Sampler | Kind::DeviceQueue => ("", ""),
            Kind::Unknown => return f.write_str("?"),
        };
        write!(f, "{first}{second}{}", self.info.type_name)
    }
}
