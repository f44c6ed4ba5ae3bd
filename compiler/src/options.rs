//! A program's build options.

use urhip_spirv::Options;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuildOptions {
    /// From 0 to 3.
    pub optimization: u8,
    pub translation: Options,
}

impl Default for BuildOptions {
    fn default() -> Self {
        Self { optimization: 3, translation: Options::default() }
    }
}

impl BuildOptions {
    /// Takes clang's and OpenCL's spellings, and also returns the options that it ignored. Binaries carry options
    /// for Intel's compilers, so those are no error.
    pub fn parse(text: &str) -> (Self, Vec<&str>) {
        let (mut options, mut ignored) = (Self::default(), Vec::new());
        let Self { optimization, translation } = &mut options;
        for word in text.split_whitespace() {
            match word.trim_matches(['"', '\'']) {
                "-O0" | "-cl-opt-disable" | "-ze-opt-disable" => *optimization = 0,
                "-O1" => *optimization = 1,
                "-O2" => *optimization = 2,
                "-O3" => *optimization = 3,
                "-g" | "-gline-tables-only" => translation.debug_lines = true,
                "-ffast-math" | "-cl-fast-relaxed-math" => {
                    (translation.unsafe_math, translation.finite_math) = (true, true)
                }
                "-funsafe-math-optimizations" | "-cl-unsafe-math-optimizations" => {
                    translation.unsafe_math = true
                }
                "-ffinite-math-only" | "-cl-finite-math-only" => translation.finite_math = true,
                "-ffp-contract=fast" | "-cl-mad-enable" => translation.contract = true,
                "-fgpu-flush-denormals-to-zero" | "-cl-denorms-are-zero" => {
                    translation.flush_denormals = true
                }
                _ => ignored.push(word),
            }
        }
        (options, ignored)
    }

    /// The options for code of two objects. Floats get only the freedom that both allow.
    pub fn link(self, other: Self) -> Self {
        let (own, theirs) = (self.translation, other.translation);
        let translation = Options {
            debug_lines: own.debug_lines || theirs.debug_lines,
            unsafe_math: own.unsafe_math && theirs.unsafe_math,
            finite_math: own.finite_math && theirs.finite_math,
            contract: own.contract && theirs.contract,
            flush_denormals: own.flush_denormals && theirs.flush_denormals,
            global_offset: false,
        };
        Self { optimization: self.optimization.min(other.optimization), translation }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_level_counts_and_other_compilers_options_are_set_aside() {
        let (options, ignored) =
            BuildOptions::parse(" -O2\t-ze-intel-greater-than-4GB '-g' -cl-opt-disable -ffast-math\r\n");
        let translation =
            Options { debug_lines: true, unsafe_math: true, finite_math: true, ..Options::default() };
        assert_eq!(
            (options, ignored),
            (BuildOptions { optimization: 0, translation }, vec!["-ze-intel-greater-than-4GB"])
        );
    }
}
