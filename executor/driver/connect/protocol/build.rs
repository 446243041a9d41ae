//! Generates the messages from the descriptors that `describe.py` takes from pyspark.

use prost::Message;
use prost_types::field_descriptor_proto::Type;
use prost_types::{DescriptorProto, FileDescriptorSet};

/// Fields of these types stay encoded, which on the wire is the same. A client sends its whole plan
/// with every request, and the server decodes only the parts that it has not seen.
const LAZY: [&str; 2] = [".spark.connect.Relation", ".spark.connect.Expression"];

fn make_lazy(message: &mut DescriptorProto) {
    for field in message.field.iter_mut().filter(|field| LAZY.contains(&field.type_name())) {
        field.type_name = None;
        field.set_type(Type::Bytes);
    }
    message.nested_type.iter_mut().for_each(make_lazy);
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=spark_connect.binpb");
    let mut descriptors = FileDescriptorSet::decode(&include_bytes!("spark_connect.binpb")[..])?;
    descriptors.file.iter_mut().flat_map(|file| &mut file.message_type).for_each(make_lazy);
    let builder = tonic_prost_build::configure().bytes(".");
    builder.build_client(false).build_transport(false).compile_fds(descriptors)?;
    Ok(())
}
