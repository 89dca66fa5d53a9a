//! A C compiler confirms the layouts and values that Khronos's headers share with `cl-sys`.
//!
//! A Rust program, built from the generated files in the tree, prints what it sees as C checks.
//! These are then compiled against the headers, and run.

use std::{collections::HashSet, env, fmt::Write, fs, process::Command};

use super::{Sandbox, needs, run};
use crate::codegen::read::words;

const FILES: [&str; 4] = ["types", "vectors", "constants", "extension_constants"];

/// Other APIs' headers are empty, and their types are declared in [`HEADERS`].
const FOREIGN_HEADERS: [&str; 7] =
    ["d3d9.h", "d3d10.h", "d3d11.h", "dxvahd.h", "wtypes.h", "d3d9types.h", "va/va.h"];

const HEADERS: &str = "
#define CL_TARGET_OPENCL_VERSION 300
#define CL_ENABLE_BETA_EXTENSIONS
typedef unsigned UINT, DXGI_FORMAT, D3DFORMAT, VASurfaceID;
typedef void *HANDLE;
typedef struct opaque ID3D10Buffer, ID3D10Texture2D, ID3D10Texture3D, ID3D11Buffer,
    ID3D11Texture2D, ID3D11Texture3D, IDirect3DSurface9, VAImageFormat;
#include <CL/opencl.h>
#include <CL/cl_d3d10.h>
#include <CL/cl_d3d11.h>
#include <CL/cl_dx9_media_sharing.h>
#include <CL/cl_egl.h>
#include <CL/cl_layer.h>
#include <CL/cl_va_api_media_sharing_intel.h>
";

const CHECKS: &str = r#"
#include <stdio.h>
#include <string.h>
#define SAME(c, rust) if ((unsigned long long)(c) != (rust)) puts(#c);
#define TYPE(T, size, align) SAME(sizeof(T), size) SAME(_Alignof(T), align)
#define FIELD(T, name, offset, size) SAME(offsetof(T, name), offset) SAME(sizeof ((T *)0)->name, size)
/* C's `int` may stand for an unsigned value of the same 32 bits. */
#define INTEGER(name, rust, size) \
    if (sizeof(name) == 4 && size == 4 ? (unsigned)(name) != (unsigned)(rust) \
                                       : (unsigned long long)(name) != (rust)) puts(#name);
#define FLOAT(name, bits, size) { \
    unsigned long long raw = bits; double rust; memcpy(&rust, &raw, 8); \
    if (sizeof(name) != size || ((name) != rust && (rust == rust || (name) == (name)))) puts(#name); }
"#;

const PRINTERS: &str = r#"
macro_rules! ty { ($t:ident) => {
    println!("TYPE({}, {}, {})", stringify!($t), size_of::<$t>(), align_of::<$t>())
} }
macro_rules! field { ($t:ident, $rust:ident, $c:literal) => {{
    fn size<T, F>(_: fn(&T) -> &F) -> usize { size_of::<F>() }
    let (offset, size) = (std::mem::offset_of!($t, $rust), size(|value: &$t| &value.$rust));
    println!("FIELD({}, {}, {offset}, {size})", stringify!($t), $c)
}} }
fn integer(name: &str, value: u64, size: usize) { println!("INTEGER({name}, {value}ULL, {size})") }
fn float(name: &str, value: f64, size: usize) { println!("FLOAT({name}, {}ULL, {size})", value.to_bits()) }
"#;

#[test]
fn the_c_compiler_agrees() {
    let Some([headers]) = needs(["CL_HEADERS"]) else { return };
    let sandbox = Sandbox::new();
    let folder = sandbox.scratch.path();
    for name in FOREIGN_HEADERS {
        sandbox.scratch(name, "");
    }
    let cc = || {
        let mut cc = Command::new(env::var_os("CC").unwrap_or_else(|| "cc".into()));
        cc.args(["-std=c11", "-w", "-I.", "-I", &headers]).current_dir(folder);
        cc
    };
    let preprocessed = run(cc().args(["-E", "-dD", &sandbox.scratch("headers.c", HEADERS)]));
    let shared: HashSet<_> = words(&preprocessed).collect();

    let (mut modules, mut body) = (String::new(), String::new());
    for name in FILES {
        let path = crate::root().join(format!("cl-sys/src/generated/{name}.rs"));
        writeln!(modules, "#[path = {path:?}] mod {name}; use {name}::*;").unwrap();
        for item in syn::parse_file(&fs::read_to_string(path).unwrap()).unwrap().items {
            body.extend(
                printer(&item)
                    .filter(|(name, _)| shared.contains(name.as_str()))
                    .map(|(_, code)| code),
            );
        }
    }
    let rust = sandbox.scratch("print.rs", format!("{modules}{PRINTERS}fn main() {{\n{body}}}"));
    let options = ["--edition=2024", "-Awarnings", "--cfg", "feature=\"beta\"", "--out-dir"];
    run(Command::new("rustc").args(options).arg(folder).arg(rust));
    let checks = run(&mut Command::new(folder.join("print")));

    let count = |kind| checks.lines().filter(|line| line.starts_with(kind)).count();
    let counts = ["TYPE", "FIELD", "INTEGER", "FLOAT"].map(count);
    println!("types, fields, integers and floats checked: {counts:?}");
    assert!(
        counts.iter().zip([200, 100, 1100, 40]).all(|(&count, least)| count >= least),
        "{counts:?}"
    );

    // The first check is wrong on purpose, to show that a difference is seen.
    let c = format!("{HEADERS}{CHECKS}int main(void) {{\nINTEGER(CL_TRUE, 2, 4)\n{checks}}}");
    run(cc().args(["-o", "compare", &sandbox.scratch("compare.c", c)]));
    assert_eq!(run(&mut Command::new(folder.join("compare"))), "CL_TRUE\n");
}

/// An item's name, and the Rust that prints its checks.
fn printer(item: &syn::Item) -> Option<(String, String)> {
    let (name, code) = match item {
        // The XML leaves this struct opaque, so Rust does too.
        syn::Item::Type(alias) if alias.ident == "cl_icd_dispatch" => return None,
        syn::Item::Type(alias) => (&alias.ident, format!("ty!({});\n", alias.ident)),
        syn::Item::Struct(item)
            if item.fields.iter().all(|f| f.vis != syn::Visibility::Inherited) =>
        {
            let fields = item.fields.iter().flat_map(|field| &field.ident).map(|field| {
                format!(
                    "field!({}, {field}, {:?});\n",
                    item.ident,
                    field.to_string().trim_end_matches('_')
                )
            });
            (&item.ident, format!("ty!({});\n{}", item.ident, fields.collect::<String>()))
        }
        syn::Item::Const(syn::ItemConst { ident: name, ty, .. }) => {
            let is_float =
                [syn::parse_quote!(cl_float), syn::parse_quote!(cl_double)].contains(&**ty);
            let print = if is_float { "float" } else { "integer" };
            (name, format!("{print}(\"{name}\", {name} as _, size_of_val(&{name}));\n"))
        }
        _ => return None,
    };
    Some((name.to_string(), code))
}
