//! Learns from the driver's compiler what a program's typedefs and structs are.
//!
//! Drivers report such a parameter only by its name. So kernels that never run are appended to the
//! source, with a parameter for each name:
//!
//! ```c
//! global char (*__cl_typedef_real)[1 + sizeof(real)][__alignof__(real)][CODE(real)]
//! ```
//!
//! The driver reports that type with the numbers filled in, such as `__global char[5][4][290]*`. If
//! the text does not build with these kernels, it is built without them, and nothing is learnt.
//! No length is zero, at which a driver may end the process.
//!
//! Each name, and each built-in type that it is compared with, slows the build. So both are only
//! those that the text may use.

use std::{
    fmt::Write,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

use cl_source::DeclaredType;

use super::{Program, options::FreeOptions, source::Source};
use crate::{
    base::{
        Result,
        types::{Builtin, Scalar},
    },
    device::Device,
    objects::{ParameterInfo, create_kernel},
};

/// Saved binaries have these kernels, so another encoding of the types needs another prefix.
const KERNEL_PREFIX: &str = "__cl_types_";

/// Every device has room for this many pointers as parameters.
const NAMES_PER_KERNEL: usize = 30;

/// It fails after a declaration that the source has left open, and turns all warnings off.
const START: &str = "#line 1 \"<types>\"\n_Static_assert(1, \"\");\n#pragma clang diagnostic ignored \"-Weverything\"\n";

/// Marks the line of a name that is under an `#if`. Unlike a `#define`, it moves no line or column.
/// It saves a macro as undefined, and only then does a `pop_macro` at the end undefine that.
const MARK: [&str; 2] = [" _Pragma(\"push_macro(\\\"__cl_lacks_", "\\\")\")"];

const LANES: [(&str, usize); 6] = [("", 1), ("2", 2), ("3", 3), ("4", 4), ("8", 8), ("16", 16)];

/// An integer type has several spellings, so any of these words brings in all of those types.
const INTEGER_WORDS: &str = "char uchar short ushort int uint long ulong signed unsigned \
    size_t ptrdiff_t intptr_t uintptr_t";

/// A built-in type's code is 1, plus its lanes, plus this times its scalar's index. Any other's is 1.
const CODES_PER_SCALAR: usize = 32;

/// What a typedef or struct is.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NamedType {
    name: String,
    pub(crate) size: usize,
    pub(crate) alignment: usize,
    pub(crate) builtin: Option<Builtin>,
}

/// Whether one answer holds for all of `devices`. Each kind of device has macros of its own.
pub(super) fn suits(devices: &[Device]) -> bool {
    devices.iter().all(|device| device.label() == devices[0].label())
}

/// The text of `source` with the kernels that describe its types, if its own kernels may take any.
pub(super) fn add_to(source: &Source, options: &FreeOptions) -> Option<Vec<u8>> {
    let text = source.flattened.text();
    let mut macros = vec![];
    for (name, value) in &options.macros {
        macros.extend(value.as_deref().map(|value| (&**name, value)));
    }
    let (mut probed, mut copied, mut types) = (vec![], 0, Vec::<DeclaredType>::new());
    let found = cl_source::declared_types(text, &macros);
    let may_be_used = |word| source.reads_files || found.in_kernel_heads.may_have(word);
    for declared in &found.types {
        if Builtin::parse(&declared.name).is_some() || !may_be_used(last_word(&declared.name)) {
            continue;
        }
        if let Some(end) = declared.line_end {
            probed.extend_from_slice(&text[copied..end]);
            probed.extend_from_slice(MARK.join(&identifier(&declared.name)).as_bytes());
            copied = end;
        }
        match types.iter_mut().find(|known| known.name == declared.name) {
            Some(known) => {
                known.has_body &= declared.has_body;
                known.line_end = known.line_end.and(declared.line_end);
            }
            None => types.push(declared.clone()),
        }
    }
    if types.is_empty() {
        return None;
    }
    probed.extend_from_slice(&text[copied..]);
    probed.extend_from_slice(START.as_bytes());
    if !types.iter().all(|declared| declared.has_body) {
        let may_occur = |word: &str| source.reads_files || found.in_typedefs.may_have(word);
        probed.extend_from_slice(code_macro(&may_occur).as_bytes());
    }
    // Objects that are linked together cannot have kernels of one name.
    let object = BuildHasherDefault::<DefaultHasher>::new().hash_one((text, options.code()));
    probed.extend_from_slice(kernels(&types, object).as_bytes());
    Some(probed)
}

fn kernels(types: &[DeclaredType], object: u64) -> String {
    let mut text = String::new();
    for (index, types) in types.chunks(NAMES_PER_KERNEL).enumerate() {
        _ = writeln!(text, "__kernel void {KERNEL_PREFIX}{object:x}_{index}(int __cl_first");
        for DeclaredType { name, has_body, line_end } in types {
            let (id, word) = (identifier(name), last_word(name));
            if line_end.is_some() {
                _ = writeln!(
                    text,
                    "#define __cl_lacks_{id}\n#pragma pop_macro(\"__cl_lacks_{id}\")"
                );
            }
            let code = if *has_body { "1".into() } else { format!("__cl_code({name})") };
            _ = writeln!(
                text,
                "#if !defined __cl_lacks_{id} && !defined {word}\n\
                 , __global char (*__cl_{id})[1 + sizeof({name})][__alignof__({name})][{code}]\n#endif"
            );
        }
        text += ") {}\n";
    }
    text
}

/// Defines `__cl_code(T)`, for the built-in types whose names `may_occur`.
///
/// An enum is compatible with an integer type, but takes either sign, so it gets no built-in type's
/// code. It is told by not being compatible with another enum.
fn code_macro(may_occur: &dyn Fn(&str) -> bool) -> String {
    let makes_vectors = may_occur("ext_vector_type") || may_occur("__ext_vector_type__");
    let has_integers = INTEGER_WORDS.split(' ').any(may_occur);
    let mut text = String::from("#define __cl_is __builtin_types_compatible_p\n");
    let mut sum = String::from("1");
    let mut index = 0;
    while let Some(scalar) = Scalar::at(index) {
        let (name, mut terms) = (scalar.name(), String::new());
        let extension = match scalar {
            Scalar::Half => Some("cl_khr_fp16"),
            Scalar::Double => Some("cl_khr_fp64"),
            _ => None,
        };
        let is_integer = extension.is_none() && scalar != Scalar::Float;
        for &(lanes, count) in &LANES {
            let name = format!("{name}{lanes}");
            if (count == 1 && is_integer && has_integers) || makes_vectors || may_occur(&name) {
                _ = writeln!(text, "#undef {name}");
                // Memory may hold `half` on any device.
                let is_optional = extension.is_some() && name != "half";
                let terms = if is_optional { &mut terms } else { &mut sum };
                _ = write!(terms, "+{}*__cl_is(T,{name})", CODES_PER_SCALAR * index + count);
            }
        }
        if let Some(extension) = extension.filter(|_| !terms.is_empty()) {
            // Newer compilers need no pragma to name a type, and it slows them.
            _ = writeln!(
                text,
                "#ifdef {extension}\n\
                 #if __clang_major__ < 13\n#pragma OPENCL EXTENSION {extension} : enable\n#endif\n\
                 #define __cl_{name}(T) {terms}\n#else\n#define __cl_{name}(T)\n#endif"
            );
            _ = write!(sum, " __cl_{name}(T)");
        }
        index += 1;
    }
    if has_integers {
        text += "enum __cl_unsigned { __cl_one = 1 }; enum __cl_signed { __cl_minus_one = -1 };\n";
        sum = format!(
            "__cl_is(T, uint) + __cl_is(T, int) > \
             __cl_is(T, enum __cl_unsigned) + __cl_is(T, enum __cl_signed) \
             ? 1 : {sum} + __cl_is(T, signed char)"
        );
    }
    _ = writeln!(text, "#define __cl_code(T) ({sum})");
    text
}

/// `Body` for `struct Body`.
fn last_word(name: &str) -> &str {
    name.rsplit(' ').next().unwrap_or(name)
}

/// `struct_Body` for `struct Body`, and `typedef_real` for `real`.
fn identifier(name: &str) -> String {
    if name.contains(' ') { name.replace(' ', "_") } else { format!("typedef_{name}") }
}

pub(super) fn is_probe(kernel_name: &str) -> bool {
    kernel_name.starts_with(KERNEL_PREFIX)
}

/// A source without what [`add_to`] put in it.
pub(super) fn remove_from_source(source: &str) -> String {
    let mut parts = source.split_once(START).map_or(source, |(own, _)| own).split(MARK[0]);
    let mut text = String::from(parts.next().unwrap_or_default());
    parts.for_each(|part| text += part.split_once(MARK[1]).map_or(part, |(_, rest)| rest));
    text
}

/// A log without the marks in the lines that it quotes, and without its lines about the kernels.
pub(super) fn remove_from_log(log: &str) -> String {
    let log = remove_from_source(log);
    log.split_inclusive('\n').filter(|line| !line.contains(KERNEL_PREFIX)).collect()
}

impl Program {
    /// What the compiler made of the type `name`, if that is known.
    pub(crate) fn named_type(&self, name: &str) -> Result<Option<&NamedType>> {
        let types = match self.inner.types.get() {
            Some(types) => types,
            None => self.read_types().map(|types| self.inner.types.get_or_init(|| types))?,
        };
        let wanted = identifier(name);
        // Linked objects may each mean another type by one name.
        let mut meanings = types.iter().filter(|named| named.name == wanted);
        Ok(meanings.next().filter(|&first| meanings.all(|other| other == first)))
    }

    fn read_types(&self) -> Result<Vec<NamedType>> {
        let mut types = vec![];
        for name in self.inner.object.kernel_names()? {
            if is_probe(&name) && suits(self.devices()) {
                for parameter in &self.parameters_of(&name)? {
                    if let Some(named) = NamedType::decode(parameter) {
                        types.push(named);
                    }
                }
            }
        }
        Ok(types)
    }

    fn parameters_of(&self, probe: &str) -> Result<Vec<ParameterInfo>> {
        if let Some(saved) = self.saved_kernel(probe) {
            return Ok(saved.parameters.clone());
        }
        let kernel = create_kernel(self, probe)?;
        // SAFETY: the kernel is valid.
        Ok(unsafe { ParameterInfo::read_all(kernel.raw()) }?.unwrap_or_default())
    }
}

impl NamedType {
    /// `None` for any reply that is not as expected.
    fn decode(parameter: &ParameterInfo) -> Option<Self> {
        let mut lengths = parameter.type_name.split_once('[')?.1.split('[');
        let mut next = || lengths.next()?.split_once(']')?.0.trim().parse::<usize>().ok();
        let (size, alignment, code) = (next()?.checked_sub(1)?, next()?, next()?.checked_sub(1)?);
        let builtin = match (Scalar::at(code / CODES_PER_SCALAR)?, code % CODES_PER_SCALAR) {
            (_, 0) => None,
            (scalar, lanes) => Some(Builtin { scalar, lanes: lanes as u8 }),
        };
        let is_sound = alignment.is_power_of_two() && builtin.is_none_or(|it| it.size() == size);
        let name = parameter.name.strip_prefix("__cl_")?.into();
        (is_sound && size > 0).then_some(Self { name, size, alignment, builtin })
    }
}
