//! Whether Spark reports a function's result as nullable.

use arrow::datatypes::DataType;

use super::{Function, Kind};
use crate::{Context, Shape, Typed};

/// Nullable whatever their arguments.
const ALWAYS: &str = "acos acosh aes_decrypt aes_encrypt aggregate array_max array_min asin asinh assert_true atan atanh bround \
    cbrt ceil ceiling conv cos cosh cot csc date_trunc degrees elt encode exp expm1 factorial floor format_number \
    from_json from_unixtime from_xml get_json_object hmac is_valid_utf8 jaro_winkler_similarity json_array_length \
    json_object_keys ln log log10 log1p log2 luhn_check make_valid_utf8 map_contains_key mask mod next_day nullif nullifzero \
    parse_url pmod quote radians raise_error reduce regexp_substr right rint round sec sentences sha2 sign signum sin sinh \
    split_part sqrt tan tanh to_csv to_json to_xml trunc unhex url_decode url_encode validate_utf8 variant_get \
    width_bucket window_time";
const ALWAYS_BY_PREFIX: [&str; 3] = ["try_", "vector_", "xpath"];

/// Nullable without ANSI mode, where a bad argument gives null.
const WITHOUT_ANSI: &str = "make_date make_interval make_timestamp make_timestamp_ltz make_timestamp_ntz to_unix_timestamp unix_timestamp";

const NEVER: &str = "approx_count_distinct array array_agg bitmap_and_agg bitmap_construct_agg bitmap_or_agg collation collect_list \
    collect_set collect_union count count_if cume_dist dense_rank equal_null hash is_variant_null isnan map named_struct ntile \
    percent_rank rand randn random randstr rank regr_count row_number schema_of_variant_agg session_window struct typeof uniform xxhash64 zeroifnull";

/// Nullable as the function's planner has decided.
const PLANNED: &str = "bigint binary boolean cardinality coalesce date decimal decode double element_at exists float forall get greatest if ifnull int least \
    map_from_entries nvl nvl2 size smallint string timestamp timestamp_seconds tinyint to_binary to_date to_timestamp to_timestamp_ltz to_timestamp_ntz try_element_at window";

/// Nullable if one of these arguments is, or is missing.
const BY_SOME: [(&str, &[usize]); 4] = [
    (
        "array_append array_prepend array_sort concat_ws filter format_string from_csv map_filter printf transform transform_keys transform_values",
        &[0],
    ),
    ("array_insert locate map_zip_with position zip_with", &[0, 1]),
    ("array_repeat", &[1]),
    ("lag lead", &[0, 2]),
];

/// Nullable also if an element of an argument is.
const BY_ELEMENTS: &str = "array_contains arrays_overlap flatten";

/// Sets the nullability of a call's result by the lists above. Any other scalar function is
/// nullable if an argument is, and any other aggregate always.
pub fn settle(
    context: &Context,
    function: &Function,
    mut result: Typed,
    given: &[(Shape, DataType)],
) -> Typed {
    let name = function.name();
    let is_in = |list: &str| list.split_whitespace().any(|listed| listed == name);
    if result.shape.parts.is_empty() && result.data_type.is_nested() {
        let alike = given.iter().filter(|(_, data_type)| *data_type == result.data_type);
        let common = Shape::common(alike.map(|(shape, data_type)| (shape, data_type)));
        (result.shape.parts, result.shape.user_type) = (common.parts, common.user_type);
    }
    let has_null_element = |(shape, data_type): &(Shape, DataType)| {
        matches!(data_type, DataType::List(_)) && shape.part(0).nullable
    };
    result.shape.metadata = None;
    result.shape.nullable = match function.kind() {
        _ if is_in(NEVER) => false,
        _ if is_in(PLANNED) => result.shape.nullable,
        _ if is_in(ALWAYS) || ALWAYS_BY_PREFIX.iter().any(|prefix| name.starts_with(prefix)) => {
            true
        }
        _ if is_in(WITHOUT_ANSI) && !context.ansi => true,
        _ if is_in(BY_ELEMENTS) && given.iter().any(has_null_element) => true,
        _ if let Some((_, places)) = BY_SOME.iter().find(|(names, _)| is_in(names)) => {
            places.iter().any(|place| given.get(*place).is_none_or(|(shape, _)| shape.nullable))
        }
        Kind::Scalar => given.iter().any(|(shape, _)| shape.nullable),
        _ => true,
    };
    result
}
