use urhip_names::{MAX_LENGTH, full_name, short_name};

fn real_symbols() -> impl Iterator<Item = (&'static str, &'static str)> {
    let lines = include_str!("symbols.tsv").lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| line.split_once('\t').unwrap())
}

#[test]
fn real_kernels_are_named_as_their_authors_wrote_them() {
    for (expected, symbol) in real_symbols() {
        assert_eq!(short_name(symbol), expected, "{}", full_name(symbol));
        assert_eq!(short_name(&format!("{symbol}_with_offset")), expected);
    }
}

#[test]
fn a_function_loses_its_parameters_and_the_compilers_prefix() {
    assert_eq!(short_name("_Z5scalePfi"), "scale");
    assert_eq!(short_name("_ZN4blas5scaleIdEEvPT_"), "blas::scale<double>");
    assert_eq!(short_name("_Z17__sycl_kernel_addPf"), "add");
}

#[test]
fn the_full_name_keeps_everything() {
    assert_eq!(full_name("_Z5scalePfi"), "scale(float*, int)");
    assert_eq!(
        full_name("_ZTSN4sycl3_V16detail19__pf_kernel_wrapperIZ4mainE4BlurEE"),
        "sycl::_V1::detail::__pf_kernel_wrapper<main::Blur>"
    );
}

#[test]
fn what_is_not_mangled_stays_as_it_is() {
    for symbol in ["", "f", "add_with_offset", "__sycl_kernel_add", "_Z", "_ZTSN4cut", "größe"] {
        assert_eq!((&*short_name(symbol), &*full_name(symbol)), (symbol, symbol));
    }
}

#[test]
fn a_long_name_loses_its_inner_arguments_and_then_its_middle() {
    let (long, longer) = ("x".repeat(95), "y".repeat(400));
    assert_eq!(short_name(&format!("_ZTS5OuterI5InnerI95{long}EE")), "Outer<Inner<...>>");
    let name = short_name(&format!("_ZTSN5start400{longer}3EndE"));
    assert!(name.len() <= MAX_LENGTH && name.starts_with("start::y") && name.ends_with("y::End"), "{name}");
}

#[test]
fn a_symbol_that_stands_for_endless_text_stays_mangled() {
    // Each argument is a pair of the one before.
    let pairs = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ".chars().map(|last| format!("S_IS{last}_S{last}_E"));
    let symbol = format!("_ZTS1PI1AS_IS0_S0_E{}E", String::from_iter(pairs));
    assert_eq!(short_name(&symbol), symbol);
}

#[test]
fn no_damage_to_a_symbol_panics() {
    for (_, symbol) in real_symbols().filter(|(_, symbol)| symbol.len() < 300) {
        for index in 0..symbol.len() {
            let damaged = format!("{}{}", &symbol[..index], &symbol[index + 1..]);
            let name = short_name(&damaged);
            assert!(name == damaged || name.chars().count() <= MAX_LENGTH, "{damaged}: {name}");
        }
    }
}

#[test]
fn a_message_shows_kernels_by_their_short_names_and_other_symbols_as_they_are() {
    let message =
        "the kernel \"_ZTSN4wave4StepE\" calls _Z4stepv; see _ZTSN4wave4StepE_with_offset or _ZTS, é";
    let expected = "the kernel \"wave::Step\" calls _Z4stepv; see wave::Step or _ZTS, é";
    assert_eq!(urhip_names::with_short_names(message), expected);
}
