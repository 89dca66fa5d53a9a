//! The feature `serde`.

use std::fmt::Debug;

use cl::{
    Extension, Result, Version,
    enums::{ChannelOrder, ChannelType},
    flags::MemFlags,
    image::ImageFormat,
    info::{NameVersion, PciAddress, Value},
};
use cl_tests::device;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{from_value, json, to_value};

#[track_caller]
fn goes_both_ways<T: Serialize + DeserializeOwned + PartialEq + Debug>(
    value: T,
    form: serde_json::Value,
) {
    assert_eq!(to_value(&value).unwrap(), form);
    assert_eq!(from_value::<T>(form).unwrap(), value);
}

#[test]
fn a_device_is_its_whole_report() -> Result<()> {
    let device = device();
    let (form, report) = (to_value(&device).unwrap(), device.report());
    assert_eq!(form.as_object().unwrap().len(), report.len());
    assert_eq!(form["CL_DEVICE_NAME"], device.name()?);
    assert_eq!(form["CL_DEVICE_GLOBAL_MEM_SIZE"], device.global_mem_size()?);
    assert_eq!(form["CL_DEVICE_IMAGE_SUPPORT"], device.image_support()?);
    assert_eq!(form["CL_DEVICE_MAX_WORK_ITEM_SIZES"], json!(device.max_work_item_sizes()?));
    assert_eq!(form["CL_DEVICE_PARENT_DEVICE"], json!(null));
    goes_both_ways(device.single_fp_config()?, form["CL_DEVICE_SINGLE_FP_CONFIG"].clone());
    if let Ok(extensions) = device.extensions_with_version() {
        goes_both_ways(extensions, form["CL_DEVICE_EXTENSIONS_WITH_VERSION"].clone());
    }
    Ok(())
}

#[test]
fn a_platform_is_its_whole_report() -> Result<()> {
    let platform = device().platform();
    let form = to_value(platform).unwrap();
    assert_eq!(form.as_object().unwrap().len(), platform.report().len());
    assert_eq!(form["CL_PLATFORM_NAME"], platform.name()?);
    Ok(())
}

#[test]
fn an_entry_has_its_value_or_its_error() -> Result<()> {
    let (device, name) = (device(), "CL_DEVICE_VENDOR_ID");
    let mut entry = device.report().into_iter().find(|entry| entry.name == name).unwrap();
    assert_eq!(json!(entry), json!({"name": name, "aliases": [], "value": device.vendor_id()?}));
    let error = cl::Error::check("clGetDeviceInfo", cl::sys::CL_INVALID_VALUE).unwrap_err();
    entry.value = Err(error.clone());
    assert_eq!(json!(entry), json!({"name": name, "aliases": [], "error": error.to_string()}));
    Ok(())
}

#[test]
fn replies_have_plain_forms() {
    let version = Version::new(0, 9, 5);
    goes_both_ways(Version::V3_0, json!("3.0.0"));
    goes_both_ways(
        NameVersion { name: "a\"b".into(), version },
        json!({"name": "a\"b", "version": "0.9.5"}),
    );
    goes_both_ways(Extension::KHR_FP64, json!("cl_khr_fp64"));
    goes_both_ways(ChannelOrder::from_raw(0xABC), json!("0xABC"));
    let flags = MemFlags::READ_ONLY | MemFlags::USE_HOST_PTR;
    goes_both_ways(flags, json!("CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR"));
    let address = PciAddress { domain: 0, bus: 59, device: 1, function: 2 };
    goes_both_ways(address, json!({"domain": 0, "bus": 59, "device": 1, "function": 2}));

    // A struct is the same alone and inside a report.
    let format =
        ImageFormat { channel_order: ChannelOrder::RGBA, channel_type: ChannelType::FLOAT };
    let form = json!({"channel_order": "CL_RGBA", "channel_type": "CL_FLOAT"});
    assert_eq!(json!(Value::from(format)), form);
    goes_both_ways(format, form);
    let others = [Value::Bytes(vec![1, 0xab]), Value::Address(16), Value::Signed(-1)];
    assert_eq!(json!(others), json!(["01ab", "0x10", -1]));
}

#[test]
fn what_is_no_version_or_extension_is_refused() {
    assert_eq!(from_value::<Version>(json!("1.2")).unwrap(), Version::V1_2);
    for text in ["", "3", "3.", "1.2.3.4", "1.x", "-1.0", "1024.0", "1.0.4096"] {
        let error = from_value::<Version>(json!(text)).unwrap_err().to_string();
        assert!(error.contains(&format!("`{text}`")), "{error}");
    }
    assert!(from_value::<Extension>(json!("cl_khr_none")).is_err());
}
