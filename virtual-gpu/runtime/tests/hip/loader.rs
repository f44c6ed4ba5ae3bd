//! Bad code objects, given straight to HSA: HIP's own parser would meet them first.

use libloading::Library;

use crate::child::{library, passes};
use crate::hip::{code_object, invoke};

const INCOMPATIBLE_ARGUMENTS: i32 = 0x100D;
const INVALID_CODE_OBJECT: i32 = 0x1010;
/// Out of resources, a symbol defined twice, and an undefined one.
const OTHER_REFUSALS: [i32; 3] = [0x1008, 0x1014, 0x1015];

struct Hsa {
    library: Library,
    gpu: usize,
}

impl Hsa {
    fn open() -> Self {
        extern "C" fn keep_last(agent: usize, last: &mut usize) -> i32 {
            *last = agent;
            0
        }
        // SAFETY: this is our own library.
        let (library, mut gpu) = (unsafe { Library::new(library()) }.unwrap(), 0_usize);
        assert_eq!(invoke(&library, "hsa_init", &[]), 0);
        let arguments = [keep_last as *const () as usize, &raw mut gpu as usize];
        assert_eq!(invoke(&library, "hsa_iterate_agents", &arguments), 0);
        Self { library, gpu }
    }

    /// The status of loading `bytes`.
    fn load(&self, bytes: &[u8]) -> i32 {
        let must =
            |name, arguments: &[usize]| assert_eq!(invoke(&self.library, name, arguments), 0, "{name}");
        let (mut reader, mut executable) = (0_usize, 0_usize);
        let arguments = [bytes.as_ptr() as usize, bytes.len(), &raw mut reader as usize];
        must("hsa_code_object_reader_create_from_memory", &arguments);
        must("hsa_executable_create_alt", &[0, 0, 0, &raw mut executable as usize]);
        let status =
            invoke(&self.library, "hsa_executable_load_agent_code_object", &[executable, self.gpu, reader]);
        must("hsa_executable_destroy", &[executable]);
        must("hsa_code_object_reader_destroy", &[reader]);
        status
    }
}

#[test]
fn a_code_object_for_another_gpu_or_cut_short_is_refused() {
    const MACHINE: usize = 48;
    const GFX1030: u8 = 0x36;
    passes(|| {
        let (hsa, mut bytes) = (Hsa::open(), code_object());
        assert_eq!(hsa.load(&bytes), 0);
        for length in (1..bytes.len()).step_by(997) {
            assert_eq!(hsa.load(&bytes[..length]), INVALID_CODE_OBJECT, "{length} bytes");
        }
        bytes[MACHINE] = GFX1030;
        assert_eq!(hsa.load(&bytes), INCOMPATIBLE_ARGUMENTS);
    });
}

#[test]
fn a_damaged_code_object_loads_or_gets_an_error() {
    use object::{Object, ObjectSection};
    passes(|| {
        let (hsa, original, mut random) = (Hsa::open(), code_object(), fastrand::Rng::with_seed(1));
        // The parts that a loader reads: the headers at both ends of the file, the symbols and the relocations.
        let file = object::File::parse(original.as_slice()).unwrap();
        let section = |name| {
            let (start, size) = file.section_by_name(name).unwrap().file_range().unwrap();
            start as usize..(start + size) as usize
        };
        let parts = [0..600, original.len() - 1000..original.len(), section(".dynsym"), section(".rela.dyn")];
        let mut refused = 0;
        for _ in 0..5000 {
            let mut bytes = original.clone();
            for _ in 0..random.usize(1..6) {
                let part = random.choice(&parts).unwrap().clone();
                let place = random.usize(part.start..part.end - 8);
                match random.u8(..3) {
                    0 => bytes[place] ^= 1 << random.u8(..8),
                    1 => bytes[place] = random.u8(..),
                    _ => bytes[place..place + 8].fill(0xff),
                }
            }
            let status = hsa.load(&bytes);
            let expected = [0, INVALID_CODE_OBJECT, INCOMPATIBLE_ARGUMENTS].contains(&status);
            assert!(expected || OTHER_REFUSALS.contains(&status), "{status:#x}");
            refused += usize::from(status != 0);
        }
        assert!((500..4500).contains(&refused), "{refused} were refused");
    });
}
