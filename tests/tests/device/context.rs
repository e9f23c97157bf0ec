use std::ptr::null_mut;
use std::thread;

use cudarc::driver::result::ctx;
use cudarc::driver::sys::{cuCtxCreate_v4, cuCtxDestroy_v2};
use nd4rs::cuda::{CudaError, DeviceContext};
use nd4rs::{Args, DType, LaunchContext, op};
use nd4rs_tests::cases::array;

use crate::twin::{DEVICE, LIES, Lie, Twin, whole};

#[test]
fn a_device_that_is_not_there_is_named() {
    let error = DeviceContext::new(usize::MAX).unwrap_err();
    assert!(matches!(error, CudaError::NoDriver { .. } | CudaError::NoDevice { .. }), "{error}");
}

#[test]
#[ignore = "it needs a device"]
fn every_device_serves_any_thread() {
    let devices: Vec<_> = (0..).map_while(|ordinal| DeviceContext::new(ordinal).ok()).collect();
    assert!(!devices.is_empty());
    let layer_on = |device: &DeviceContext| {
        let inputs = ["bf16:[[1,2]]", "bf16:[[1,-1],[2,-2]]", "bf16:[1,1]"];
        let inputs = inputs.map(|literal| device.upload(&array(literal)).unwrap());
        let views = inputs.each_ref().map(|input| input.view());
        device.run(op("relu_layer").unwrap(), &views, &Args::new()).unwrap().remove(0)
    };
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                let results: Vec<_> = devices.iter().map(layer_on).collect();
                for (device, z) in devices.iter().zip(results) {
                    assert_eq!(device.download(&z).unwrap(), array("bf16:[[6,0]]"));
                    thread::spawn(move || drop(z)).join().unwrap();
                }
            });
        }
    });
}

#[test]
#[ignore = "it needs a device"]
#[allow(unsafe_code, reason = "cudarc has no safe way to a context that is not the primary one")]
fn a_thread_keeps_the_context_that_it_had() {
    let open_use_and_drop = || {
        let device = DeviceContext::new(0).unwrap();
        let x = device.upload(&array("[[1,2],[3,4]]")).unwrap();
        let b = device.zeros(DType::F32, [2]).unwrap();
        let inputs = [x.view(), x.view(), b.view()];
        let z = device.run(op("relu_layer").unwrap(), &inputs, &Args::new()).unwrap();
        assert_eq!(device.download(&z[0]).unwrap(), array("[[7,10],[15,22]]"));
        let while_open = ctx::get_current().unwrap();
        drop((x, b, z, device));
        [while_open, ctx::get_current().unwrap()]
    };
    assert_eq!(open_use_and_drop(), [None; 2]);

    let mut theirs = null_mut();
    // SAFETY: null asks for the default parameters, and the new context becomes current.
    unsafe { cuCtxCreate_v4(&mut theirs, null_mut(), 0, 0) }.result().unwrap();
    assert_eq!(open_use_and_drop(), [Some(theirs); 2]);
    // SAFETY: nothing was made in it.
    unsafe { cuCtxDestroy_v2(theirs) }.result().unwrap();
}

#[test]
#[ignore = "it needs a device"]
fn the_pool_keeps_a_gibibyte_beside_the_memory_in_use() {
    const MIB: usize = 1 << 20;
    let device = DeviceContext::new(0).unwrap();
    let _model = device.zeros(DType::U8, [1536 * MIB]).unwrap();
    let pooled_after_freeing = |arrays: usize| {
        drop(Vec::from_iter((0..arrays).map(|_| device.zeros(DType::U8, [256 * MIB]).unwrap())));
        device.synchronize().unwrap();
        device.pooled_bytes().unwrap() as usize / MIB
    };
    // The driver rounds its blocks up.
    for (arrays, kept) in [(2, 512), (8, 1024)] {
        let pooled = pooled_after_freeing(arrays);
        assert!((1536 + kept..1536 + kept + 256).contains(&pooled), "{pooled} MiB after {arrays}");
    }
}

#[test]
#[ignore = "it needs a device"]
fn any_view_goes_up_and_comes_down() {
    for lie in LIES {
        for shape in [&[][..], &[0, 2], &[3, 5]] {
            let x = whole(DType::I16, shape, lie, 1);
            let expected = x.host().to_array().unwrap();
            assert_eq!(DEVICE.download(&DEVICE.upload(x.host()).unwrap()).unwrap(), expected);
            assert_eq!(DEVICE.download(x.device()).unwrap(), expected);
        }
    }
    let zeros = DEVICE.zeros(DType::Bool, [2]).unwrap();
    assert_eq!(DEVICE.download(&zeros).unwrap(), array("bool:[false,false]"));
}

#[test]
#[ignore = "it needs a device"]
fn an_op_with_no_kernel_is_refused() {
    let x = DEVICE.zeros(DType::F32, [2]).unwrap();
    let error = DEVICE.run(op("sqrt").unwrap(), &[x.view()], &Args::new()).unwrap_err();
    assert_eq!(error.to_string(), "sqrt: it has no CUDA kernel, and runs only on the CPU");
}

#[test]
#[ignore = "it needs a device"]
fn an_array_of_another_context_is_refused() {
    let x = DeviceContext::new(0).unwrap().zeros(DType::F32, [2]).unwrap();
    let outcome = DEVICE.run(op("relu").unwrap(), &[x.view()], &Args::new());
    assert!(matches!(outcome, Err(CudaError::OtherContext)));
    assert!(matches!(DEVICE.download(&x), Err(CudaError::OtherContext)));
}

#[test]
#[ignore = "it needs a device"]
fn a_call_that_runs_out_of_memory_writes_nothing() {
    assert!(matches!(DEVICE.zeros(DType::F32, [1 << 40]), Err(CudaError::OutOfMemory { .. })));

    // cuBLASLt needs copies of the factors, which do not fit.
    let [one, mut z] = [1, 2].map(|seed| whole(DType::F32, &[1, 1], Lie::ByRows, seed));
    let long = 1 << 40;
    let [x, w] = [[1, long], [long, 1]].map(|shape| one.device().broadcast(shape).unwrap());
    let (layer, inputs) = (op("relu_layer").unwrap(), [x, w, one.device()]);
    let outcome = DEVICE.run_into(layer, &inputs, &Args::new(), &mut [z.device_mut()]);
    assert!(outcome.unwrap_err().to_string().starts_with("relu_layer: out of device memory"));
    z.assert_equal();

    let outcome = DEVICE.run(op("relu").unwrap(), &inputs[..1], &Args::new());
    assert!(outcome.unwrap_err().to_string().starts_with("relu: out of device memory"));
}

#[test]
#[ignore = "it needs a device"]
fn wrong_calls_get_the_errors_of_the_cpu() {
    let calls: [(&str, &[&str], &str); 7] = [
        ("relu6", &["[1]"], "[1]"),
        ("relu", &[], "[1]"),
        ("relu", &["[1]"], "[1,2]"),
        ("sigmoid", &["i32:[1]"], "i32:[1]"),
        ("relu_bp", &["[1]", "[1,2]"], "[1,2]"),
        ("identity_bp", &["[1]", "i32:[1]"], "i32:[1]"),
        ("relu_layer", &["[[1,2]]", "[[1]]", "[1]"], "[[1]]"),
    ];
    let make = |literal: &&str| Twin::new(&array(literal), Lie::ByRows);
    for (name, inputs, output) in calls {
        let (op, launch, args) = (op(name).unwrap(), LaunchContext::global(), &Args::new());
        let (inputs, mut z) = (inputs.iter().map(make).collect::<Vec<_>>(), make(&output));
        let (on_host, on_device): (Vec<_>, Vec<_>) =
            inputs.iter().map(|x| (x.host(), x.device())).unzip();

        let expected = op.run_into(launch, &on_host, args, &mut [z.host_mut()]).unwrap_err();
        let found = DEVICE.run_into(op, &on_device, args, &mut [z.device_mut()]).unwrap_err();
        assert_eq!(found.to_string(), expected.to_string());

        let others = inputs.len().saturating_sub(1);
        let expected = op.run_in_place(launch, &mut [z.host_mut()], &on_host[..others], args);
        let found = DEVICE.run_in_place(op, &mut [z.device_mut()], &on_device[..others], args);
        assert_eq!(
            found.map_err(|error| error.to_string()),
            expected.map_err(|error| error.to_string())
        );
    }
}
