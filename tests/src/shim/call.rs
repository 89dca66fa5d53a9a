//! Any OpenCL call as plain data, so that each fault is written once for all functions.

use std::{fmt, slice};

use cl::sys::cl_int;

use super::functions::{FUNCTIONS, HANDLES};

/// An argument or result: a number, or an address.
pub type Word = u64;

/// What the registry says about a function.
#[derive(Debug)]
pub struct Function {
    /// Its C name.
    pub name: &'static str,
    /// The version that brought it, if it is a core function.
    pub since: Option<(u32, u32)>,
    /// The extensions that bring it.
    pub extensions: &'static [&'static str],
    /// Each parameter's name and type.
    pub(super) params: &'static [(&'static str, &'static str)],
    pub(super) output: &'static str,
    /// The addresses of the shim's own versions. There are two, because each platform has its own
    /// address for an extension function.
    pub(super) entries: fn() -> [usize; 2],
    pub(super) invoke: unsafe fn(address: usize, args: &[Word]) -> Word,
}

/// A call that reached the shim.
#[derive(Clone)]
pub struct Call {
    /// What was called.
    pub function: &'static Function,
    pub(super) args: Vec<Word>,
}

/// A call with its arguments as typed fields: one of the structs in [`functions`](super::functions).
pub trait TypedCall: Sized {
    /// What the function returns.
    type Output: Copy;
    /// The function.
    const FUNCTION: &'static Function;

    #[doc(hidden)]
    fn to_words(&self) -> Vec<Word>;

    /// # Safety
    ///
    /// `args` came from a call of this function.
    #[doc(hidden)]
    unsafe fn from_words(args: &[Word]) -> Self;

    /// Inside [`Shim::replace`](super::Shim::replace), passes the call on to the driver.
    ///
    /// # Safety
    ///
    /// The arguments are valid for the function, as they are if they were not changed.
    unsafe fn forward(&self) -> Self::Output {
        let call = Call { function: Self::FUNCTION, args: self.to_words() };
        // SAFETY: the caller vouches for the arguments, and the result is this function's.
        unsafe { from_word(super::intercept::forward(&call)) }
    }
}

impl Function {
    pub(super) fn named(name: &str) -> Option<&'static Self> {
        FUNCTIONS.iter().copied().find(|function| function.name == name)
    }

    pub(super) fn position(&self, param: &str) -> Option<usize> {
        self.params.iter().position(|(name, _)| *name == param)
    }

    pub(super) fn is_command(&self) -> bool {
        self.name.starts_with("clEnqueue")
    }
}

impl Call {
    /// The function's C name.
    #[must_use]
    pub fn name(&self) -> &'static str {
        self.function.name
    }

    /// The argument for the parameter of this name. What a pointer pointed to may be gone.
    #[must_use]
    #[track_caller]
    pub fn arg(&self, param: &str) -> Word {
        self.get(param).unwrap_or_else(|| panic!("{} has no parameter {param}", self.name()))
    }

    pub(super) fn get(&self, param: &str) -> Option<Word> {
        self.function.position(param).map(|index| self.args[index])
    }

    pub(super) fn with(mut self, param: &str, value: Word) -> Self {
        self.args[self.function.position(param).expect("the function has the parameter")] = value;
        self
    }

    /// The handles passed by value (`prefix` is empty), or in arrays whose type starts with
    /// `prefix`, each with its type.
    ///
    /// # Safety
    ///
    /// The call is in progress, and such arrays are filled in.
    pub(super) unsafe fn handles(&self, prefix: &str) -> Vec<(&'static str, Word)> {
        let mut handles = Vec::new();
        for (index, &(_, param_type)) in self.function.params.iter().enumerate() {
            let kind = param_type.strip_prefix(prefix).filter(|kind| HANDLES.contains(kind));
            match (kind, self.args[index]) {
                (None, _) | (_, 0) => {}
                (Some(kind), handle) if prefix.is_empty() => handles.push((kind, handle)),
                (Some(kind), array) => {
                    // SAFETY: the caller vouches for the array, and this is its length.
                    let array = unsafe { addresses(array, self.length_of(index)) };
                    handles.extend(array.into_iter().map(|handle| (kind, handle)));
                }
            }
        }
        handles
    }

    /// An array's length is the parameter before it. Without one, it is a single element.
    fn length_of(&self, index: usize) -> Word {
        match index.checked_sub(1).map(|before| (self.function.params[before].0, self.args[before]))
        {
            Some((name, length)) if name.starts_with("num_") => length,
            _ => 1,
        }
    }

    /// Reports `code` in the way that the function does, and gives its result.
    ///
    /// # Safety
    ///
    /// The call is in progress.
    pub(super) unsafe fn fail(&self, code: cl_int) -> Word {
        if let Some(status @ 1..) = self.get("errcode_ret") {
            // SAFETY: the function's caller passed it to be written.
            unsafe { (status as *mut cl_int).write(code) };
        }
        if self.function.output == "cl_int" { to_word(code) } else { 0 }
    }

    pub(super) fn succeeded(&self, result: Word) -> bool {
        match self.function.output {
            "cl_int" | "()" => result == 0,
            _ => result != 0,
        }
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut call = f.debug_struct(self.name());
        for ((name, _), value) in self.function.params.iter().zip(&self.args) {
            call.field(name, &format_args!("{value:#x}"));
        }
        call.finish()
    }
}

/// # Safety
///
/// `array` is null, or the address of `length` pointers.
pub(super) unsafe fn addresses(array: Word, length: Word) -> Vec<Word> {
    if array == 0 {
        return Vec::new();
    }
    // SAFETY: the caller vouches for it.
    let pointers = unsafe { slice::from_raw_parts(array as *const usize, length as usize) };
    pointers.iter().map(|&pointer| pointer as Word).filter(|&address| address != 0).collect()
}

const _: () = assert!(cfg!(target_endian = "little"), "a value is kept in a word's first bytes");

pub(super) fn to_word<T: Copy>(value: T) -> Word {
    const { assert!(size_of::<T>() <= size_of::<Word>()) };
    let mut word = 0;
    // SAFETY: it fits, and numbers and pointers have no padding.
    unsafe { (&raw mut word).cast::<T>().write(value) };
    word
}

/// # Safety
///
/// `word` holds a `T`.
pub(super) unsafe fn from_word<T: Copy>(word: Word) -> T {
    // SAFETY: the caller vouches for it.
    unsafe { std::mem::transmute_copy(&word) }
}

/// Turns the generated list of signatures into a struct and entry points for each function.
macro_rules! functions {
    ($($since:expr, $extensions:expr, fn $name:ident($($param:ident: $type:ty),*) -> $output:ty;)*) => {
        use $crate::shim::call::{Call, Function, TypedCall, Word, from_word, to_word};

        pub(super) const FUNCTIONS: &[&Function] = &[$($name::FUNCTION),*];

        $(
            pub struct $name { $(pub $param: $type),* }

            impl $name {
                extern "system" fn entry<const SLOT: usize>($($param: $type),*) -> $output {
                    let call = Call { function: Self::FUNCTION, args: vec![$(to_word($param)),*] };
                    // SAFETY: only the library calls this, on behalf of the function's caller.
                    unsafe { from_word($crate::shim::intercept::intercept(&call, SLOT)) }
                }
            }

            impl TypedCall for $name {
                type Output = $output;

                const FUNCTION: &'static Function = &Function {
                    name: stringify!($name),
                    since: $since,
                    extensions: &$extensions,
                    params: &[$((stringify!($param), stringify!($type))),*],
                    output: stringify!($output),
                    entries: || [Self::entry::<0> as *const () as _, Self::entry::<1> as *const () as _],
                    // SAFETY: the address is this function's, and the arguments are valid for it.
                    invoke: |address, args| unsafe {
                        type Real = unsafe extern "system" fn($($type),*) -> $output;
                        let Self { $($param),* } = Self::from_words(args);
                        to_word(std::mem::transmute::<usize, Real>(address)($($param),*))
                    },
                };

                fn to_words(&self) -> Vec<Word> {
                    vec![$(to_word(self.$param)),*]
                }

                unsafe fn from_words(args: &[Word]) -> Self {
                    let &[$($param),*] = args else { unreachable!() };
                    // SAFETY: each word holds its parameter's type.
                    Self { $($param: unsafe { from_word($param) }),* }
                }
            }
        )*
    };
}
pub(super) use functions;
