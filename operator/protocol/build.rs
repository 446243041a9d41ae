//! Compiles the protocol with protox, so that the build needs no `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let descriptors = protox::compile(["control.proto", "data.proto", "join.proto"], ["proto"])?;
    tonic_prost_build::configure()
        .bytes(".")
        .type_attribute("firesteel.control.ErrorDetail", "#[derive(Eq)]")
        .codec_path("crate::codec::SmallBufferCodec")
        .build_transport(false)
        .compile_fds(descriptors)?;
    Ok(())
}
