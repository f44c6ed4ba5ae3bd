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
    /// for Intel's compilers, so those are no error. A later option undoes an earlier one.
    pub fn parse(text: &str) -> (Self, Vec<&str>) {
        let mut options = Self::default();
        let ignored = text.split_whitespace().filter(|word| !options.apply(word.trim_matches(['"', '\''])));
        let ignored = ignored.collect();
        (options, ignored)
    }

    /// Returns whether the option is known.
    fn apply(&mut self, option: &str) -> bool {
        let own = &mut self.translation;
        match option {
            "-O0" | "-cl-opt-disable" | "-ze-opt-disable" => self.optimization = 0,
            "-O1" => self.optimization = 1,
            "-O2" => self.optimization = 2,
            "-O3" => self.optimization = 3,
            "-g" | "-gline-tables-only" => own.debug_lines = true,
            "-g0" => own.debug_lines = false,
            "-ffast-math" | "-cl-fast-relaxed-math" => {
                own.finite_math = true;
                return self.apply("-funsafe-math-optimizations");
            }
            "-fno-fast-math" | "-fp-model=precise" | "-ffp-model=precise" => {
                (own.unsafe_math, own.finite_math) = (false, false)
            }
            "-funsafe-math-optimizations" | "-cl-unsafe-math-optimizations" => {
                (own.unsafe_math, own.exact_division, own.exact_square_root) = (true, false, false)
            }
            "-fno-unsafe-math-optimizations" => own.unsafe_math = false,
            "-ffinite-math-only" | "-cl-finite-math-only" => own.finite_math = true,
            "-fno-finite-math-only" => own.finite_math = false,
            "-ffp-contract=fast" | "-cl-mad-enable" => own.contract = true,
            "-ffp-contract=on" | "-ffp-contract=off" => own.contract = false,
            "-fgpu-flush-denormals-to-zero" | "-cl-denorms-are-zero" => own.flush_denormals = true,
            "-fno-gpu-flush-denormals-to-zero" => own.flush_denormals = false,
            "-cl-fp32-correctly-rounded-divide-sqrt" | "-ze-fp32-correctly-rounded-divide-sqrt" => {
                (own.exact_division, own.exact_square_root) = (true, true)
            }
            "-foffload-fp32-prec-div" => own.exact_division = true,
            "-fno-offload-fp32-prec-div" => own.exact_division = false,
            "-foffload-fp32-prec-sqrt" => own.exact_square_root = true,
            "-fno-offload-fp32-prec-sqrt" => own.exact_square_root = false,
            _ => return false,
        }
        true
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
            exact_division: own.exact_division || theirs.exact_division,
            exact_square_root: own.exact_square_root || theirs.exact_square_root,
            ..Options::default()
        };
        Self { optimization: self.optimization.min(other.optimization), translation }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_option_undoes_an_earlier_one() {
        let plain = Options::default();
        let (fast, exact) = (
            Options { unsafe_math: true, finite_math: true, ..plain },
            Options { exact_division: true, exact_square_root: true, ..plain },
        );
        for (text, expected) in [
            ("-ffast-math -fno-fast-math", plain),
            ("-cl-fast-relaxed-math -fp-model=precise", plain),
            ("-fno-fast-math -ffast-math", fast),
            ("-ffast-math -fno-finite-math-only", Options { finite_math: false, ..fast }),
            ("-ffast-math -fno-unsafe-math-optimizations", Options { unsafe_math: false, ..fast }),
            ("-cl-fp32-correctly-rounded-divide-sqrt", exact),
            ("-cl-fp32-correctly-rounded-divide-sqrt -ffast-math", fast),
            ("-ffast-math -foffload-fp32-prec-div", Options { exact_division: true, ..fast }),
            ("-foffload-fp32-prec-sqrt -fno-offload-fp32-prec-sqrt", plain),
            ("-cl-mad-enable -ffp-contract=off -g -g0", plain),
            ("-cl-denorms-are-zero -fno-gpu-flush-denormals-to-zero", plain),
        ] {
            assert_eq!(
                BuildOptions::parse(text),
                (BuildOptions { optimization: 3, translation: expected }, vec![]),
                "{text}"
            );
        }
    }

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
