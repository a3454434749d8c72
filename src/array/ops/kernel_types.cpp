#include "array/ops/table.h"

namespace gpubase::ops {
namespace {

using u64 = std::uint64_t;

template <DType in, DType out, class Function>
void add_recoding(Table& table, std::string_view name, std::string_view body, Function function) {
  table.add<1, in, out, Missing::kInBody>(name, body, function);
}

}  // namespace

// Whole numbers that users' kernels have and R lacks. Their bits are kept in our type of that size.
void add_kernel_types(Table& table) {
  add_recoding<kDouble, DType::kInteger>(table, "to_uint", GPUBASE_VALUE((int)(unsigned)a));
  add_recoding<kDouble, DType::kIndex>(table, "to_long", GPUBASE_VALUE((i64)a));
  add_recoding<kDouble, DType::kIndex>(table, "to_ulong", GPUBASE_VALUE((i64)(u64)a));
  add_recoding<DType::kInteger, kDouble>(table, "from_uint", GPUBASE_VALUE((double)(unsigned)a));
  add_recoding<DType::kIndex, kDouble>(table, "from_long", GPUBASE_VALUE((double)a));
  add_recoding<DType::kIndex, kDouble>(table, "from_ulong", GPUBASE_VALUE((double)(u64)a));
  table.add<3, kDouble, DType::kLogical, Missing::kInBody>(
      "is_not_whole_within", GPUBASE_VALUE(!(a >= b && a < c && a == floor(a))));
}

}  // namespace gpubase::ops
