#include "array/ops/table.h"

namespace gpubase::ops {
namespace {

template <DType in, DType out, Missing missing = Missing::kSpreads, class Function>
void add_cast(Table& table, std::string_view body, Function function, Traits traits = {}) {
  table.add<1, in, out, missing>(type_name(out), body, function, traits);
}

template <DType in>
void add_casts_from_whole(Table& table) {
  add_cast<in, DType::kDouble>(table, GPUBASE_VALUE(a));
  add_cast<in, DType::kFloat>(table, GPUBASE_VALUE(a));
}

template <DType in>
void add_casts_from_real(Table& table) {
  add_cast<in, DType::kInteger>(
      table, GPUBASE_VALUE(fabs(a) < 0x1p31F ? (int)a : NA_INTEGER), {1, Warning::kBeyondIntegers});
  add_cast<in, DType::kLogical>(table, GPUBASE_VALUE(a != 0));
  add_cast<in, DType::kIndex>(table, GPUBASE_VALUE(fabs(a) < 0x1p62F ? (i64)a : -1));
}

template <DType in>
void add_cast_to_raw(Table& table) {
  add_cast<in, DType::kRaw>(table, GPUBASE_VALUE(a >= 0 && a < 256 ? (int)a : 0));
}

}  // namespace

void add_casts(Table& table) {
  add_casts_from_real<DType::kDouble>(table);
  add_casts_from_real<DType::kFloat>(table);
  add_cast<DType::kDouble, DType::kFloat, Missing::kInBody>(
      table, GPUBASE_VALUE(is_na_double(a) ? NA_FLOAT : (float)a));
  add_cast<DType::kFloat, DType::kDouble, Missing::kInBody>(
      table, GPUBASE_VALUE(is_na_float(a) ? NA_DOUBLE : (double)a));

  add_casts_from_whole<DType::kInteger>(table);
  add_casts_from_whole<DType::kLogical>(table);
  add_casts_from_whole<DType::kRaw>(table);
  add_cast<DType::kLogical, DType::kInteger, Missing::kInBody>(table, GPUBASE_VALUE(a));
  add_cast<DType::kRaw, DType::kInteger>(table, GPUBASE_VALUE(a));
  add_cast<DType::kInteger, DType::kLogical>(table, GPUBASE_VALUE(a != 0));
  add_cast<DType::kRaw, DType::kLogical>(table, GPUBASE_VALUE(a != 0));

  add_cast_to_raw<DType::kDouble>(table);
  add_cast_to_raw<DType::kFloat>(table);
  add_cast_to_raw<DType::kInteger>(table);
  add_cast_to_raw<DType::kLogical>(table);

  // Whole numbers keep their sign as indices, so that they can be added up in 64 bits.
  add_cast<DType::kInteger, DType::kIndex, Missing::kInBody>(table, GPUBASE_VALUE(a));
  add_cast<DType::kLogical, DType::kIndex, Missing::kInBody>(table, GPUBASE_VALUE(a));
  add_casts_from_whole<DType::kIndex>(table);
  add_cast<DType::kIndex, DType::kInteger>(
      table, GPUBASE_VALUE(a > NA_INTEGER && a <= LARGEST_INTEGER ? (int)a : NA_INTEGER));
}

}  // namespace gpubase::ops
