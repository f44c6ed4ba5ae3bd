//! Null handles, null pointers and bad enumerators at every entry point, and short buffers at every
//! query. The loader's validation layer is off, so each refusal is the adapter's own.

use std::ffi::c_void;

use crate::prelude::*;

type Query<'a> = &'a dyn Fn(u32, usize, *mut c_void, *mut usize) -> Result;

#[test]
fn every_query_refuses_a_short_buffer_and_writes_nothing_past_it() {
    let gpu = Gpu::open();
    let (queue, kernel, memory) = (gpu.queue(PROFILING), gpu.kernel("idle", &[]), gpu.cells(1));
    let buffer = gpu.buffer(UR_MEM_FLAG_READ_WRITE, &[0; 4]);
    let image = gpu.has_images().then(|| gpu.try_image(ImageShape::rgba8(4, 4)).unwrap());
    let (event, graph) = (queue.run(&kernel).event(), gpu.try_graph(false, false).unwrap());
    event.wait();
    let platform: ur_platform_handle_t = gpu.info(UR_DEVICE_INFO_PLATFORM);
    macro_rules! queries {
        ($($function:ident($($subject:expr),*)),* $(,)?) => {
            [$((stringify!($function), &(|name, size, value, written| ur!($function($($subject,)* name, size, value, written))) as Query)),*]
        };
    }
    let queries = queries![
        urAdapterGetInfo(adapter()),
        urPlatformGetInfo(platform),
        urDeviceGetInfo(gpu.device),
        urContextGetInfo(gpu.context.0),
        urQueueGetInfo(queue.0),
        urEventGetInfo(event.0),
        urEventGetProfilingInfo(event.0),
        urMemGetInfo(buffer.0),
        urMemImageGetInfo(image.as_ref().unwrap().0),
        urUSMGetMemAllocInfo(gpu.context.0, memory.at(0).pointer()),
        urProgramGetInfo(gpu.program().0),
        urProgramGetBuildInfo(gpu.program().0, gpu.device),
        urKernelGetInfo(kernel.0),
        urKernelGetGroupInfo(kernel.0, gpu.device),
        urKernelGetSubGroupInfo(kernel.0, gpu.device),
        urCommandBufferGetInfoExp(graph.0),
    ];
    for (function, ask) in queries.into_iter().filter(|(name, _)| image.is_some() || !name.contains("Image"))
    {
        let mut answered = 0;
        for name in 0..0x8000 {
            let mut size = 0;
            match ask(name, 0, null_mut(), &mut size) {
                Err(Error(UR_RESULT_ERROR_INVALID_ENUMERATION | UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION)) => {
                    continue;
                }
                other => other.unwrap_or_else(|error| panic!("{function}({name}): {error:?}")),
            }
            answered += 1;
            if size > 1 {
                let mut bytes = vec![0xee_u8; size];
                let short = ask(name, size - 1, bytes.as_mut_ptr().cast(), null_mut());
                assert!(
                    matches!(short, Err(Error(UR_RESULT_ERROR_INVALID_SIZE | UR_RESULT_ERROR_INVALID_VALUE))),
                    "{function}({name}): {short:?}"
                );
                assert_eq!(bytes[size - 1], 0xee, "{function}({name})");
            }
        }
        assert!(answered > 1, "{function} answers next to nothing");
    }
}

/// This reads the rules from the stock `ur_api.h`, which only the machine with oneAPI has.
mod on_virtual_gpu {
    use std::collections::{BTreeMap, HashMap};
    use std::ffi::CString;

    use super::*;

    struct Parameter {
        name: String,
        c_type: String,
    }

    /// An entry point, with the parameters that the spec has it refuse, and with which code.
    struct EntryPoint {
        name: String,
        parameters: Vec<Parameter>,
        rules: Vec<(String, ur_result_t)>,
    }

    fn parse(declaration: &str) -> Option<EntryPoint> {
        let (comment, signature) = declaration.split_once("UR_APIEXPORT ur_result_t")?;
        let code: String =
            signature.lines().filter(|line| !line.trim().starts_with("///")).collect::<Vec<_>>().join(" ");
        let (name, list) = code.split_once(')')?.0.split_once('(')?;
        let parameter = |text: &str| {
            let (c_type, name) = text.split_at(text.rfind([' ', '*'])? + 1);
            Some(Parameter { name: name.to_owned(), c_type: c_type.replace("const", "").replace(' ', "") })
        };
        let parameters: Vec<_> = list.split(',').filter_map(|text| parameter(text.trim())).collect();
        let comment = comment.replace("///", "").split_whitespace().collect::<Vec<_>>().join(" ");
        let mut rules = Vec::new();
        for parameter in &parameters {
            let says = |condition: String| comment.contains(&condition);
            let name = &parameter.name;
            if says(format!("`NULL == {name}`")) {
                let is_handle = parameter.c_type.ends_with("_handle_t");
                let code = if is_handle {
                    UR_RESULT_ERROR_INVALID_NULL_HANDLE
                } else {
                    UR_RESULT_ERROR_INVALID_NULL_POINTER
                };
                rules.push((name.clone(), code));
            } else if parameter.c_type.starts_with("ur_")
                && (says(format!("_MASK & {name}`")) || says(format!(" < {name}`")))
            {
                rules.push((name.clone(), UR_RESULT_ERROR_INVALID_ENUMERATION));
            }
        }
        Some(EntryPoint { name: name.split_whitespace().last()?.to_owned(), parameters, rules })
    }

    /// Calls an entry point with each parameter's words. On x86-64 the first six single words go
    /// in registers; the rest, and all structs, go on the stack in their order.
    fn call(name: &str, arguments: &[Vec<usize>]) -> ur_result_t {
        #[repr(C)]
        struct Stack([usize; 32]);
        type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize, Stack) -> ur_result_t;
        let (mut registers, mut stack) = (Vec::new(), Vec::new());
        for words in arguments {
            if words.len() == 1 && registers.len() < 6 { &mut registers } else { &mut stack }.extend(words);
        }
        let word = |words: &[usize], at| words.get(at).copied().unwrap_or(0);
        let [a, b, c, d, e, f] = std::array::from_fn(|at| word(&registers, at));
        let symbol = CString::new(name).unwrap();
        // SAFETY: the words are laid out as the entry point's own signature wants them.
        unsafe {
            let address = libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr());
            assert!(!address.is_null(), "the loader has no {name}");
            std::mem::transmute::<*mut c_void, Function>(address)(
                a,
                b,
                c,
                d,
                e,
                f,
                Stack(std::array::from_fn(|at| word(&stack, at))),
            )
        }
    }

    /// Good values by a parameter's name or else its type, so that only the spoilt one is at fault.
    struct Values(HashMap<&'static str, usize>);

    impl Values {
        fn of(&self, parameter: &Parameter, scratch: &Memory) -> Vec<usize> {
            let Parameter { name, c_type } = parameter;
            let known = self.0.get(name.as_str()).or_else(|| self.0.get(c_type.as_str()));
            match (known, c_type.as_str()) {
                (Some(&value), _) => vec![value],
                (_, "ur_rect_offset_t") => vec![0; 3],
                (_, "ur_rect_region_t") => vec![1; 3],
                _ if name.ends_with("List") || name.ends_with("Properties") || name.starts_with("num") => {
                    vec![0]
                }
                _ if c_type.ends_with('*') || name.starts_with("pfn") => vec![scratch.at(0).0],
                _ if name.to_lowercase().ends_with("offset") || name.ends_with("Index") => vec![0],
                (_, "size_t" | "uint64_t") => vec![8],
                (_, "uint32_t") => vec![1],
                _ => vec![usize::from(c_type.ends_with("_flags_t"))],
            }
        }
    }

    fn pointer_to<T>(value: &T) -> usize {
        std::ptr::from_ref(value) as usize
    }

    /// The documentation's table of what is supported.
    fn table_of(supported: &BTreeMap<String, bool>) -> String {
        const GROUPS: &str = "Adapter Platform Device Context Queue Event Enqueue Mem USM UsmP2P VirtualMem \
            PhysicalMem MemoryExport Sampler BindlessImages Program Kernel CommandBuffer";
        let group_of = |name: &str| {
            GROUPS
                .split(' ')
                .filter(|group| name[2..].starts_with(group))
                .max_by_key(|group| group.len())
                .unwrap()
        };
        let row = |group| {
            let members: Vec<_> = supported.iter().filter(|(name, _)| group_of(name) == group).collect();
            let missing: Vec<_> = members
                .iter()
                .filter(|(_, supported)| !**supported)
                .map(|(name, _)| format!("`{name}` "))
                .collect();
            format!(
                "| `ur{group}*` | {} of {} | {}|\n",
                members.len() - missing.len(),
                members.len(),
                missing.concat()
            )
        };
        let rows: String = GROUPS.split(' ').map(row).collect();
        format!("| entry points | supported | not supported |\n|---|---|---|\n{rows}")
    }

    /// Every entry point has such a rule, so this also shows which ones are supported.
    #[test]
    fn every_entry_point_refuses_null_handles_null_pointers_and_bad_enumerators() {
        // The table is that of a GPU with images.
        Run::new().architecture("gfx90a").isolated(|| {
            let gpu = Gpu::open();
            let (context, queue, kernel) = (gpu.context.0, gpu.queue(PROFILING), gpu.kernel("idle", &[]));
            let (buffer, other_buffer) = (gpu.buffer(1, &[0; 4096]), gpu.buffer(1, &[0; 4096]));
            let shape = ImageShape::rgba8(4, 4);
            let (image, other_image) = (gpu.try_image(shape).unwrap(), gpu.try_image(shape).unwrap());
            let (format, description, bindless) =
                (shape.format(), shape.description(), gpu.try_bindless_image(shape).unwrap());
            let (event, graph) = (queue.marker().event(), gpu.try_graph(false, true).unwrap());
            let node = graph.run_updatable(&kernel, &[]).unwrap();
            let pool = make!(urUSMPoolCreate(context, &mut Default::default())).map(Pool).unwrap();
            let sampler = make!(urSamplerCreate(context, &Default::default())).unwrap();
            let page: usize = info!(urVirtualMemGranularityGetInfo(
                context,
                gpu.device,
                1,
                UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM
            ));
            let physical = make!(urPhysicalMemCreate(context, gpu.device, page, null())).unwrap();
            let (ones, program) = ([1_usize; 3], gpu.program().0);
            let values = Values(HashMap::from([
                ("ur_adapter_handle_t", adapter() as usize),
                ("ur_platform_handle_t", gpu.info(UR_DEVICE_INFO_PLATFORM)),
                ("ur_device_handle_t", gpu.device as usize),
                ("ur_context_handle_t", context as usize),
                ("ur_queue_handle_t", queue.0 as usize),
                ("ur_event_handle_t", event.0 as usize),
                ("ur_mem_handle_t", buffer.0 as usize),
                ("ur_program_handle_t", program as usize),
                ("ur_kernel_handle_t", kernel.0 as usize),
                ("ur_sampler_handle_t", sampler as usize),
                ("ur_usm_pool_handle_t", pool.0 as usize),
                ("ur_physical_mem_handle_t", physical as usize),
                ("ur_exp_command_buffer_handle_t", graph.0 as usize),
                ("ur_exp_command_buffer_command_handle_t", node.command as usize),
                ("ur_exp_image_mem_native_handle_t", bindless.memory),
                ("ur_image_format_t*", pointer_to(&format)),
                ("ur_image_desc_t*", pointer_to(&description)),
                ("ur_device_type_t", UR_DEVICE_TYPE_GPU as usize),
                ("hBufferDst", other_buffer.0 as usize),
                ("hDstMem", other_buffer.0 as usize),
                ("hImage", image.0 as usize),
                ("hMemory", image.0 as usize),
                ("hImageSrc", image.0 as usize),
                ("hImageDst", other_image.0 as usize),
                ("hChildCommandBuffer", 0),
                ("numDevices", 1),
                ("numEvents", 1),
                ("numKernelUpdates", 1),
                ("numWorkDim", 1),
                ("phDevices", pointer_to(&gpu.device)),
                ("phPrograms", pointer_to(&program)),
                ("pGlobalWorkSize", pointer_to(&ones)),
                ("pLocalWorkSize", pointer_to(&ones)),
                ("pKernelName", c"__sycl_kernel_idle".as_ptr() as usize),
                ("pHost", 0),
                ("phKernelAlternatives", 0),
                ("phEvent", 0),
                ("phCommand", 0),
            ]));
            let header = std::fs::read_to_string(paths::installed("oneapi/include/ur_api.h")).unwrap();
            let divider = "/".repeat(79);
            // The loader answers its own entry points.
            let entry_points = header
                .split(&divider)
                .filter_map(parse)
                .filter(|entry| !entry.name.starts_with("urLoader") && entry.name != "urDeviceGetSelected");
            let (mut wrong, mut refused, mut supported) = (Vec::new(), 0, BTreeMap::new());
            for entry in entry_points {
                for (spoilt, expected) in &entry.rules {
                    let scratch = gpu.cells(256);
                    let bad = if *expected == UR_RESULT_ERROR_INVALID_ENUMERATION { 0x4000_0000 } else { 0 };
                    let value = |parameter: &Parameter| {
                        if parameter.name == *spoilt { vec![bad] } else { values.of(parameter, &scratch) }
                    };
                    println!("{} with a bad {spoilt}", entry.name);
                    let code = call(&entry.name, &entry.parameters.iter().map(value).collect::<Vec<_>>());
                    *supported.entry(entry.name.clone()).or_insert(true) &=
                        code != UR_RESULT_ERROR_UNSUPPORTED_FEATURE;
                    if code == *expected {
                        refused += 1;
                    } else if code != UR_RESULT_ERROR_UNSUPPORTED_FEATURE {
                        wrong.push(format!("{} with a bad {spoilt}: {:?}", entry.name, Error(code)));
                    }
                }
            }
            assert!(wrong.is_empty(), "{}", wrong.join("\n"));
            assert!(refused > 450, "only {refused} rules were tried");
            let (table, page) = (table_of(&supported), paths::root().join("docs/reference/entry-points.md"));
            assert!(
                std::fs::read_to_string(page).unwrap().contains(&table),
                "the page should hold:\n{table}"
            );
        });
    }
}
