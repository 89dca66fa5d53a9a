//! What the generated enums and flags have in common: they print their C names.

use std::fmt;

/// Values with their C names. Where two names share a value, the first is the one that prints.
pub(crate) type Names = &'static [(i64, &'static str)];

/// Declares an enum that can also hold values that it has no name for.
macro_rules! open_enum {
    (
        $(#[$meta:meta])*
        pub struct $type:ident($raw:ty) {
            $($(#[$member_meta:meta])* $member:ident = $c_name:ident($value:expr),)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $type($raw);

        impl $type {
            $($(#[$member_meta])* pub const $member: Self = Self($value);)*

            /// The C name, if the value has one.
            #[inline]
            #[must_use]
            pub fn name(self) -> Option<&'static str> {
                $crate::named::name(Self::NAMES, self.0 as i64)
            }
        }

        $crate::named::common!($type($raw), write_value, $($member $c_name)*);
    };
}

/// Declares a set of flags.
macro_rules! flags {
    (
        $(#[$meta:meta])*
        pub struct $type:ident($raw:ty) {
            $($(#[$($member_meta:tt)*])* $member:ident = $c_name:ident($value:expr),)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $type($raw);

        bitflags::bitflags! {
            impl $type: $raw { $($(#[$($member_meta)*])* const $member = $value;)* }
        }

        $crate::named::common!($type($raw), write_flags, $($member $c_name)*);
    };
}

macro_rules! common {
    ($type:ident($raw:ty), $write:ident, $($member:ident $c_name:ident)*) => {
        impl $type {
            const NAMES: $crate::named::Names = &[$((Self::$member.0 as i64, stringify!($c_name))),*];

            /// Wraps any C value, known or not.
            #[inline]
            #[must_use]
            pub const fn from_raw(raw: $raw) -> Self {
                Self(raw)
            }

            /// The C value.
            #[inline]
            #[must_use]
            pub const fn raw(self) -> $raw {
                self.0
            }
        }

        impl std::fmt::Display for $type {
            #[inline]
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                $crate::named::$write(Self::NAMES, self.0 as i64, f)
            }
        }

        impl std::fmt::Debug for $type {
            #[inline]
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }

        impl From<$type> for $crate::info::Value {
            #[inline]
            fn from(value: $type) -> Self {
                Self::Name(value.to_string())
            }
        }

        $crate::info::integer_reply!($type: $raw => $type);
    };
}

pub(crate) use {common, flags, open_enum};

pub(crate) fn name(names: Names, value: i64) -> Option<&'static str> {
    names.iter().find(|(known, _)| *known == value).map(|&(_, name)| name)
}

/// The name, or else the number as the headers would write it.
pub(crate) fn write_value(names: Names, value: i64, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match name(names, value) {
        Some(name) => f.pad(name),
        None if value < 0 => f.pad(&value.to_string()),
        None => f.pad(&format!("{value:#X}")),
    }
}

/// The name of the whole value, or else those of its parts, and then any other bits.
pub(crate) fn write_flags(names: Names, bits: i64, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    if let Some(name) = name(names, bits) {
        return f.pad(name);
    }
    let mut rest = bits;
    let mut parts = Vec::new();
    for &(flag, name) in names {
        if flag != 0 && rest & flag == flag {
            rest &= !flag;
            parts.push(name.to_owned());
        }
    }
    if rest != 0 || parts.is_empty() {
        parts.push(format!("{rest:#X}"));
    }
    f.pad(&parts.join(" | "))
}
