//! The signatures that the translator assumes are those of AMD's device libraries.

use std::collections::BTreeSet;
use std::fmt::Write as _;

use urhip_spirv::Options;

use crate::*;

/// The float functions of `OpenCL.std`, with their arguments.
const FUNCTIONS: [(&str, &str); 8] = [
    (
        "acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf erfc exp exp2 exp10 expm1 \
         fabs floor lgamma log log2 log10 log1p logb rint round rsqrt sin sinh sinpi sqrt tan tanh tanpi tgamma trunc \
         half_cos half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_recip half_rsqrt half_sin half_sqrt \
         half_tan native_cos native_exp native_exp2 native_exp10 native_log native_log2 native_log10 native_recip \
         native_rsqrt native_sin native_sqrt native_tan degrees radians sign normalize fast_normalize",
        "%x",
    ),
    (
        "atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag nextafter pow powr remainder half_divide \
         half_powr native_divide native_powr fmax_common fmin_common step cross",
        "%x %x",
    ),
    ("fma mad fclamp mix smoothstep", "%x %x %x"),
    ("ldexp pown rootn", "%x %counts"),
    ("fract modf sincos frexp lgamma_r", "%x %out"),
    ("remquo", "%x %x %out"),
    ("nan", "%bits"),
    ("ilogb", "%x"),
];

fn float_functions(bits: u32, width: u32) -> String {
    let mut body = "%x = OpUndef %T\n%counts = OpUndef %ints\n%bits = OpUndef %Bits\n%out = OpUndef %pointer\n\
                    %length = OpExtInst %scalar %opencl length %x\n%distance = OpExtInst %scalar %opencl fast_distance %x %x\n"
        .to_owned();
    for (names, arguments) in FUNCTIONS {
        for name in names.split(' ') {
            let ty = if name == "ilogb" { "%ints" } else { "%T" };
            writeln!(body, "%{name} = OpExtInst {ty} %opencl {name} {arguments}").unwrap();
        }
    }
    let types = format!(
        "%scalar = OpTypeFloat {bits}\n%T = OpTypeVector %scalar {width}\n%ints = OpTypeVector %int {width}\n\
         %word = OpTypeInt {bits} 0\n%Bits = OpTypeVector %word {width}\n%pointer = OpTypePointer Generic %T"
    );
    translate(&types, &body)
}

fn image_functions(shape: &str, arrayed: u32, size: &str, bits: u32) -> String {
    let types = format!(
        "%Image = OpTypeImage %void {shape} 0 {arrayed} 0 0 Unknown ReadWrite\n%float = OpTypeFloat 32\n\
         %channel = OpTypeFloat {bits}\n%Texel = OpTypeVector %channel 4\n%int2 = OpTypeVector %int 2\n%int3 = OpTypeVector %int 3"
    );
    let body = format!(
        "%image = OpUndef %Image\n%x = OpUndef %float\n%size = OpImageQuerySize {size} %image\n\
         %format = OpImageQueryFormat %int %image\n%order = OpImageQueryOrder %int %image\n\
         %read = OpImageRead %Texel %image %size\nOpImageWrite %image %size %read\n\
         %sampled = OpImageSampleExplicitLod %Texel %image %x Lod %x"
    );
    translate(&types, &body)
}

fn translate(types: &str, body: &str) -> String {
    let binary = assemble(&format!(
        "%opencl = OpExtInstImport \"OpenCL.std\"\n{HEADER}{TYPES}{types}\n\
         %kernel = OpFunction %void None %signature\n%entry = OpLabel\n{body}\nOpReturn\nOpFunctionEnd"
    ));
    read(&binary).unwrap().translate("k", &target(64), Options::default()).unwrap().ir
}

/// A function's result, name and parameters, without their names and attributes.
fn signature(line: &str) -> String {
    let is_type = |word: &&str| {
        ["void", "half", "float", "double", "ptr", "x"].contains(word)
            || ["i32", "i64", "@", "addrspace"].iter().any(|start| word.starts_with(start))
            || word.starts_with('<')
            || word.ends_with('>')
    };
    // A promise about the result's values, such as `range(i32 1, 8193)`, has a type in it.
    let line = line.split_once(" range(").map_or(line, |(_, rest)| rest.split_once(") ").unwrap().1);
    let line = line.replace("addrspace(", "addrspace");
    Vec::from_iter(line.split([' ', ',', '(', ')']).filter(is_type)).join(" ")
}

#[test]
fn every_function_that_is_called_exists_with_that_signature() {
    let mut modules = Vec::from(
        [(16, 3), (32, 4), (64, 3), (16, 4), (32, 3), (64, 4)]
            .map(|(bits, width)| float_functions(bits, width)),
    );
    for (shape, arrayed, size) in
        [("1D", 0, "%int"), ("1D", 1, "%int2"), ("2D", 0, "%int2"), ("2D", 1, "%int3"), ("3D", 0, "%int3")]
    {
        modules.extend([16, 32].map(|bits| image_functions(shape, arrayed, size, bits)));
    }
    modules.extend(
        ["printing", "atomics"]
            .map(|name| fs::read_to_string(folder(&format!("tests/out/{name}.ll"))).unwrap()),
    );
    // LLVM checks the intrinsics itself.
    modules.iter().for_each(|ir| drop(pipe("llvm-as-19", &["--disable-output"], ir)));

    let libraries = ["ocml", "ockl"].map(|name| {
        let path = folder(&format!("../.deps/device-libs/lib/amdgcn/bitcode/{name}.bc"));
        String::from_utf8(pipe("llvm-dis-19", &[path.to_str().unwrap(), "-o", "-"], "")).unwrap()
    });
    let signatures = |texts: &[String], keyword: &str| {
        let lines = texts.iter().flat_map(|text| text.lines());
        BTreeSet::from_iter(
            lines.filter(|line| line.starts_with(keyword) && line.contains("@__oc")).map(signature),
        )
    };
    let (declared, defined) = (signatures(&modules, "declare"), signatures(&libraries, "define"));
    assert!(declared.len() > 200, "only {} functions are called", declared.len());
    assert_eq!(Vec::from_iter(declared.difference(&defined)), [""; 0]);
}
