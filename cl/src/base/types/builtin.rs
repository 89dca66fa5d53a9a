//! OpenCL C's scalar and vector types as values, for checking arguments against signatures.

use std::{any::TypeId, fmt};

use super::vector;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scalar {
    Char,
    Uchar,
    Short,
    Ushort,
    Int,
    Uint,
    Long,
    Ulong,
    Half,
    Float,
    Double,
}

/// In the enum's order: the C name, the Rust name and the size.
const SCALARS: [(Scalar, &str, &str, usize); 11] = [
    (Scalar::Char, "char", "i8", 1),
    (Scalar::Uchar, "uchar", "u8", 1),
    (Scalar::Short, "short", "i16", 2),
    (Scalar::Ushort, "ushort", "u16", 2),
    (Scalar::Int, "int", "i32", 4),
    (Scalar::Uint, "uint", "u32", 4),
    (Scalar::Long, "long", "i64", 8),
    (Scalar::Ulong, "ulong", "u64", 8),
    (Scalar::Half, "half", "Half", 2),
    (Scalar::Float, "float", "f32", 4),
    (Scalar::Double, "double", "f64", 8),
];

impl Scalar {
    pub(super) const ISIZE: Self = if isize::BITS == 64 { Self::Long } else { Self::Int };
    pub(super) const USIZE: Self = if usize::BITS == 64 { Self::Ulong } else { Self::Uint };

    /// The one at `index` in the enum.
    pub(crate) const fn at(index: usize) -> Option<Self> {
        if index < SCALARS.len() { Some(SCALARS[index].0) } else { None }
    }

    /// The scalar that the arrays of a Rust type come down to, as in `[[f32; 2]; 3]` or `[Float4; 2]`.
    /// Only the type's name tells that, so a name of another form gives `None`.
    pub(crate) fn of_array(type_name: &str) -> Option<Self> {
        let mut element = type_name.strip_prefix("[")?.trim_start_matches("[");
        if let Some((outer, inner)) = element.split_once("<")
            && (outer == "num_complex::Complex"
                || std::any::type_name::<super::Float2>().starts_with(&format!("{outer}<")))
        {
            element = inner;
        }
        match &element[..element.find([';', ',', '>'])?] {
            "isize" => Some(Self::ISIZE),
            "usize" => Some(Self::USIZE),
            name if name == std::any::type_name::<super::Half>()
                || name == "half::binary16::f16" =>
            {
                Some(Self::Half)
            }
            name => {
                SCALARS.iter().find(|row| row.2 == name && row.0 != Self::Half).map(|row| row.0)
            }
        }
    }

    /// The C name.
    pub(crate) const fn name(self) -> &'static str {
        SCALARS[self as usize].1
    }
}

/// A scalar (one lane) or a vector. It prints as its C name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Builtin {
    pub(crate) scalar: Scalar,
    pub(crate) lanes: u8,
}

impl Builtin {
    /// Reads a name as drivers report it, such as `uint` or `float4`.
    pub(crate) fn parse(c_name: &str) -> Option<Self> {
        let stem = c_name.trim_end_matches(|c: char| c.is_ascii_digit());
        let lanes = match &c_name[stem.len()..] {
            "" => 1,
            digits @ ("2" | "3" | "4" | "8" | "16") => digits.parse().ok()?,
            _ => return None,
        };
        let &(scalar, ..) = SCALARS.iter().find(|&&(_, name, ..)| name == stem)?;
        Some(Self { scalar, lanes })
    }

    /// The size in bytes, in which three lanes count as four.
    pub(crate) fn size(self) -> usize {
        SCALARS[self.scalar as usize].3 * usize::from(self.lanes).next_power_of_two()
    }

    /// The type that a Rust program would use, such as `u32` or `Float4`.
    pub(crate) fn rust_name(self) -> String {
        match self.lanes {
            1 => SCALARS[self.scalar as usize].2.into(),
            lanes => format!("{:?}{lanes}", self.scalar),
        }
    }
}

impl fmt::Display for Builtin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.scalar.name())?;
        if self.lanes > 1 { write!(f, "{}", self.lanes) } else { Ok(()) }
    }
}

/// The built-in type that a Rust type stands for. Structs and arrays stand for none.
pub(crate) fn builtin_of(id: TypeId) -> Option<Builtin> {
    for (scalar, ids) in &vector::type_ids() {
        if let Some(width) = ids.iter().position(|known| *known == id) {
            return Some(Builtin { scalar: *scalar, lanes: vector::WIDTHS[width] });
        }
    }
    Builtin::parse(super::name_of_alias(id)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::types::*;

    fn agrees<T: ClType>() {
        let builtin = builtin_of(TypeId::of::<T>()).unwrap();
        assert_eq!(Builtin::parse(T::NAME), Some(builtin));
        assert_eq!((builtin.to_string().as_str(), builtin.size()), (T::NAME, size_of::<T>()));
    }

    fn vector<T: Lanes<N>, const N: usize>() {
        agrees::<Vector<T, N>>();
        assert_eq!(align_of::<Vector<T, N>>(), size_of::<Vector<T, N>>());
    }

    fn family<T: ClType + Lanes<2> + Lanes<3> + Lanes<4> + Lanes<8> + Lanes<16>>() {
        agrees::<T>();
        vector::<T, 2>();
        vector::<T, 3>();
        vector::<T, 4>();
        vector::<T, 8>();
        vector::<T, 16>();
    }

    #[test]
    fn names_sizes_and_ids_agree() {
        family::<i8>();
        family::<u8>();
        family::<i16>();
        family::<u16>();
        family::<i32>();
        family::<u32>();
        family::<i64>();
        family::<u64>();
        family::<Half>();
        family::<f32>();
        family::<f64>();
        agrees::<usize>();
        agrees::<isize>();
        #[cfg(feature = "half")]
        agrees::<::half::f16>();
        #[cfg(feature = "num-complex")]
        agrees::<num_complex::Complex32>();
        #[cfg(feature = "num-complex")]
        agrees::<num_complex::Complex64>();
    }

    #[test]
    fn an_array_has_the_scalar_of_its_elements() {
        fn scalar<T>() -> Option<Scalar> {
            Scalar::of_array(std::any::type_name::<T>())
        }
        assert_eq!(scalar::<[[f64; 2]; 3]>(), Some(Scalar::Double));
        assert_eq!(scalar::<[Uint3; 2]>(), Some(Scalar::Uint));
        assert_eq!(scalar::<[Half4; 2]>(), Some(Scalar::Half));
        assert_eq!(
            [scalar::<f32>(), scalar::<[Builtin; 2]>(), scalar::<[Option<u8>; 2]>()],
            [None; 3]
        );
        #[cfg(feature = "half")]
        assert_eq!(scalar::<[::half::f16; 2]>(), Some(Scalar::Half));
        #[cfg(feature = "num-complex")]
        assert_eq!(scalar::<[num_complex::Complex32; 2]>(), Some(Scalar::Float));
    }

    #[test]
    fn other_names_are_no_builtins() {
        for name in ["", "4", "float1", "float5", "float04", "real", "int*", "point"] {
            assert_eq!(Builtin::parse(name), None, "{name}");
        }
        assert_eq!(builtin_of(TypeId::of::<[f32; 4]>()), None);
        assert_eq!(Builtin::parse("uchar16").unwrap().rust_name(), "Uchar16");
    }
}
