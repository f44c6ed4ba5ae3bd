//! Reading and linking modules, and their limits.

use std::fmt::Write as _;

use urhip_spirv::{Error, Options, Specialization};

use crate::*;

#[test]
fn the_other_byte_order_reads_the_same() {
    let binary = input("arguments");
    let swapped = Vec::from_iter(binary.chunks(4).flat_map(|word| word.iter().rev().copied()));
    let ir =
        |binary| read(binary).unwrap().translate("arguments", &target(64), Options::default()).unwrap().ir;
    assert_eq!(ir(&swapped), ir(binary));
}

#[test]
fn a_specialisation_constant_sets_values_and_the_lengths_of_arrays() {
    let module = link(&[input("variables")], &[(7, 21u32.to_le_bytes().into())].into()).unwrap();
    let ir = module.translate("variables", &target(64), Options::default()).unwrap().ir;
    assert!(ir.contains("global [42 x i32] undef") && ir.contains("store i32 21,"), "{ir}");
    assert_eq!([7, 8].map(|id| module.specialization_size(id)), [Some(4), None]);
}

#[test]
fn an_import_needs_exactly_one_export() {
    let callee = "%callee = OpFunction %void None %signature\n";
    let caller = assemble(&format!(
        "{HEADER}OpDecorate %callee LinkageAttributes \"f\" Import\n{TYPES}{callee}OpFunctionEnd\n\
         %kernel = OpFunction %void None %signature\n%entry = OpLabel\n%r = OpFunctionCall %void %callee\nOpReturn\nOpFunctionEnd"
    ));
    let library = assemble(&format!(
        "OpMemoryModel Physical64 OpenCL\nOpDecorate %callee LinkageAttributes \"f\" Export\n{TYPES}{callee}\
         %entry = OpLabel\nOpUnreachable\nOpFunctionEnd"
    ));
    let none = Specialization::new();
    assert_eq!(read(&caller).unwrap().check_imports(), Err(Error::Undefined("f".into())));
    assert_eq!(link(&[&caller, &library, &library], &none).err(), Some(Error::Redefined("f".into())));
    let linked = link(&[&library, &caller], &none).unwrap();
    assert_eq!(linked.check_imports(), Ok(()));
    assert!(linked.translate("k", &target(64), Options::default()).unwrap().ir.contains("unreachable"));
}

#[test]
fn a_module_that_is_cut_short_anywhere_is_refused() {
    for (name, binary) in INPUTS.iter() {
        for length in 0..binary.len() {
            // What ends before its first entry point is a whole module with no kernel.
            let outcome = read(&binary[..length]).map(|module| module.kernels().len());
            assert!(
                matches!(outcome, Err(Error::Malformed(_)) | Ok(0)),
                "{length} bytes of {name}: {outcome:?}"
            );
        }
    }
}

/// Each of `depth` arrays, and each of their constants, has two of the one before.
fn nested_arrays(depth: usize) -> Vec<u8> {
    let mut text = format!("{HEADER}{TYPES}%t0 = OpTypeFloat 32\n%c0 = OpConstant %t0 1\n");
    for (inner, outer) in (0..depth).zip(1..) {
        writeln!(text, "%t{outer} = OpTypeArray %t{inner} %two\n%c{outer} = OpConstantComposite %t{outer} %c{inner} %c{inner}").unwrap();
    }
    assemble(&format!(
        "{text}%kernel = OpFunction %void None %signature\n%entry = OpLabel\n%r = OpCopyObject %t{depth} %c{depth}\nOpReturn\nOpFunctionEnd"
    ))
}

#[test]
fn a_module_past_a_limit_is_refused_with_that_limit() {
    assert_eq!(read(&nested_arrays(257)).err(), Some(Error::Limit { what: "nested types", limit: 256 }));
    let huge = read(&nested_arrays(60)).unwrap().translate("k", &target(64), Options::default());
    assert!(huge.unwrap_err().to_string().contains("past the limit of 1048576 parts of constants"));
    let mut many_ids = INPUTS[0].1.clone();
    many_ids[12..16].fill(0xff);
    assert_eq!(read(&many_ids).err(), Some(Error::Limit { what: "ids", limit: 1 << 26 }));
}
