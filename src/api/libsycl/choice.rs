//! Which of a library's images serve which GPU. Nothing here touches libsycl or the driver.

use std::collections::{HashMap, HashSet};
use std::ffi::CStr;

/// What the choice needs to know of an image. A library is a list of them, in the order in which it registers them.
#[derive(Clone, Default)]
pub struct Contents<'a> {
    /// None for SPIR-V. For machine code, the processors of ours that it runs on.
    pub runs_on: Option<Vec<&'a str>>,
    pub kernels: Vec<&'a CStr>,
    /// The globals of `device_image_scope` that it lists.
    pub scoped_globals: Vec<&'a CStr>,
    /// The functions that it has for other images, and those that it needs of them.
    pub exports: Vec<&'a CStr>,
    pub imports: Vec<&'a CStr>,
}

/// What libsycl is made to do with an image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Treatment {
    Unchanged,
    /// SPIR-V that gets a copy for each processor.
    Offered,
    /// Machine code that some GPU cannot run. For a kernel bundle libsycl does not let us check that.
    KeptOutOfBundles,
    /// Machine code that would run, but with other global variables than those that the host copies to.
    Disabled,
}

impl Contents<'_> {
    fn is_spirv(&self) -> bool {
        self.runs_on.is_none()
    }
}

/// For each global of `device_image_scope`, the image through which libsycl copies to it: the first that lists it.
fn homes<'a>(library: &[Contents<'a>]) -> HashMap<&'a CStr, usize> {
    let images = library.iter().enumerate().rev();
    images.flat_map(|(index, image)| image.scoped_globals.iter().map(move |name| (*name, index))).collect()
}

/// For each image, whether it is machine code whose global variables libsycl looks for in SPIR-V.
fn lacking_globals(library: &[Contents]) -> Vec<bool> {
    let homes = homes(library);
    let lacks = |image: &Contents| {
        !image.is_spirv() && image.scoped_globals.iter().any(|name| library[homes[name]].is_spirv())
    };
    library.iter().map(lacks).collect()
}

fn kernels_of<'a>(library: &[Contents<'a>], is_counted: impl Fn(usize) -> bool) -> HashSet<&'a CStr> {
    let images = library.iter().enumerate().filter(|(index, _)| is_counted(*index));
    images.flat_map(|(_, image)| image.kernels.iter().copied()).collect()
}

/// For each image, whether it serves a device with this processor: its machine code does, and SPIR-V has the rest.
pub fn choose(library: &[Contents], processor: &str) -> Vec<bool> {
    let lacks_globals = lacking_globals(library);
    let runs = |index: usize| {
        !lacks_globals[index] && library[index].runs_on.as_ref().is_some_and(|all| all.contains(&processor))
    };
    let compiled = kernels_of(library, runs);
    let is_needed = |image: &Contents| {
        !image.exports.is_empty() || image.kernels.iter().any(|name| !compiled.contains(name))
    };
    let serves =
        |(index, image): (usize, &Contents)| if image.is_spirv() { is_needed(image) } else { runs(index) };
    library.iter().enumerate().map(serves).collect()
}

/// How to treat each image, so that libsycl follows [`choose`] on all these processors.
pub fn plan(library: &[Contents], processors: &[&str]) -> Vec<Treatment> {
    let choices = Vec::from_iter(processors.iter().map(|processor| choose(library, processor)));
    let is_ever_chosen = |index: usize| choices.iter().any(|chosen| chosen[index]);
    let is_always_chosen = |index: usize| choices.iter().all(|chosen| chosen[index]);
    let offered = kernels_of(library, |index| library[index].is_spirv() && is_ever_chosen(index));
    let everywhere = kernels_of(library, is_always_chosen);
    let (lacks_globals, homes) = (lacking_globals(library), homes(library));
    let treat = |(index, image): (usize, &Contents)| {
        let is_replaced =
            image.kernels.iter().all(|name| offered.contains(name) || everywhere.contains(name));
        let is_home = image.scoped_globals.iter().any(|name| homes[name] == index);
        match image.is_spirv() {
            true if is_ever_chosen(index) => Treatment::Offered,
            false if lacks_globals[index] => Treatment::Disabled,
            false if is_replaced && !is_home && !is_always_chosen(index) => Treatment::KeptOutOfBundles,
            _ => Treatment::Unchanged,
        }
    };
    library.iter().enumerate().map(treat).collect()
}

/// The places of the images that give `imports`, and of those that they need in turn. The first to export a name gives it.
pub fn dependencies(imports: &[&CStr], exporters: &[&Contents]) -> Vec<usize> {
    let (mut wanted, mut found) = (imports.to_vec(), Vec::new());
    while let Some(name) = wanted.pop() {
        let place = exporters.iter().position(|image| image.exports.contains(&name));
        if let Some(place) = place.filter(|place| !found.contains(place)) {
            found.push(place);
            wanted.extend(&exporters[place].imports);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::Treatment::*;
    use super::*;

    const A: &CStr = c"a";
    const B: &CStr = c"b";

    fn spirv(kernels: &[&'static CStr]) -> Contents<'static> {
        Contents { kernels: kernels.into(), ..Contents::default() }
    }

    fn code(processor: &'static str, kernels: &[&'static CStr]) -> Contents<'static> {
        Contents { runs_on: Some(vec![processor]), ..spirv(kernels) }
    }

    fn scoped(image: Contents<'static>) -> Contents<'static> {
        Contents { scoped_globals: vec![c"global"], ..image }
    }

    fn linking(exports: &[&'static CStr], imports: &[&'static CStr]) -> Contents<'static> {
        Contents { exports: exports.into(), imports: imports.into(), ..Contents::default() }
    }

    #[test]
    fn a_device_gets_its_machine_code_and_spirv_for_the_rest() {
        let table = [
            (vec![spirv(&[A])], vec![true]),
            (vec![spirv(&[A]), code("ours", &[A])], vec![false, true]),
            (vec![spirv(&[A]), code("other", &[A])], vec![true, false]),
            (vec![code("other", &[A]), code("ours", &[A])], vec![false, true]),
            (vec![spirv(&[A]), spirv(&[B]), code("ours", &[A])], vec![false, true, true]),
            (vec![spirv(&[A, B]), code("ours", &[A]), code("ours", &[B])], vec![false, true, true]),
            (vec![linking(&[B], &[]), code("ours", &[A])], vec![true, true]),
            (vec![scoped(spirv(&[A])), scoped(code("ours", &[A]))], vec![true, false]),
            (vec![scoped(code("ours", &[A])), scoped(spirv(&[A]))], vec![true, false]),
        ];
        for (row, (library, expected)) in table.iter().enumerate() {
            assert_eq!(choose(library, "ours"), *expected, "row {row}");
        }
    }

    #[test]
    fn code_stays_in_bundles_only_if_every_gpu_runs_it_or_nothing_replaces_it() {
        let (one, both) = (&["ours"][..], &["ours", "other"][..]);
        let table = [
            (vec![spirv(&[A]), code("ours", &[A])], one, vec![Unchanged, Unchanged]),
            (vec![spirv(&[A]), code("other", &[A])], one, vec![Offered, KeptOutOfBundles]),
            (vec![spirv(&[A]), code("ours", &[A])], both, vec![Offered, KeptOutOfBundles]),
            (vec![code("ours", &[A]), code("other", &[A])], one, vec![Unchanged, KeptOutOfBundles]),
            // Each stands in for the other, when it is built.
            (vec![code("ours", &[A]), code("other", &[A])], both, vec![Unchanged, Unchanged]),
            // Building these tells the user which GPU they are for.
            (vec![code("other", &[A])], one, vec![Unchanged]),
            (vec![spirv(&[A]), code("other", &[A, B])], one, vec![Offered, Unchanged]),
            (vec![scoped(code("other", &[A])), scoped(spirv(&[A]))], one, vec![Unchanged, Offered]),
            (vec![scoped(spirv(&[A])), scoped(code("ours", &[A]))], one, vec![Offered, Disabled]),
        ];
        for (row, (library, processors, expected)) in table.iter().enumerate() {
            assert_eq!(plan(library, processors), *expected, "row {row}");
        }
    }

    #[test]
    fn imports_are_followed_through_circles_and_a_missing_one_is_left_out() {
        let images =
            [linking(&[c"unused"], &[]), linking(&[A], &[B]), linking(&[B], &[A]), linking(&[A], &[])];
        assert_eq!(dependencies(&[A, c"missing"], &images.each_ref()), [1, 2]);
    }
}
