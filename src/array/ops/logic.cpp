#include "array/ops/table.h"

namespace gpubase::ops {
namespace {

constexpr DType kLogical = DType::kLogical;
constexpr Missing kInBody = Missing::kInBody;

template <DType type>
void add_comparisons(Table& table) {
  table.add<2, type, kLogical>("==", GPUBASE_VALUE(a == b));
  table.add<2, type, kLogical>("!=", GPUBASE_VALUE(a != b));
  table.add<2, type, kLogical>("<", GPUBASE_VALUE(a < b));
  table.add<2, type, kLogical>("<=", GPUBASE_VALUE(a <= b));
  table.add<2, type, kLogical>(">", GPUBASE_VALUE(a > b));
  table.add<2, type, kLogical>(">=", GPUBASE_VALUE(a >= b));
}

template <DType type>
void add_extremes(Table& table) {
  table.add<2, type>("pmin", GPUBASE_VALUE(b < a ? b : a));
  table.add<2, type>("pmax", GPUBASE_VALUE(b > a ? b : a));
}

template <DType type, class Function>
void add_choice(Table& table, std::string_view body, Function function) {
  table.add<3, type, type, kInBody, kLogical>("ifelse", body, function);
}

template <DType type>
void add_real_tests(Table& table) {
  table.add<1, type, kLogical, kInBody>("is.na", GPUBASE_VALUE(a != a));
  table.add<1, type, kLogical, kInBody>("is.finite", GPUBASE_VALUE(fabs(a) < FLOAT_INFINITY));
  table.add<1, type, kLogical, kInBody>("is.infinite", GPUBASE_VALUE(fabs(a) == FLOAT_INFINITY));
}

void add_tests(Table& table) {
  add_real_tests<DType::kDouble>(table);
  add_real_tests<DType::kFloat>(table);
  table.add<1, DType::kDouble, kLogical, kInBody>(
      "is.nan", GPUBASE_VALUE(a != a && !is_na_double(a)));
  table.add<1, DType::kFloat, kLogical, kInBody>(
      "is.nan", GPUBASE_VALUE(a != a && !is_na_float(a)));
  table.add<1, DType::kInteger, kLogical, kInBody>("is.na", GPUBASE_VALUE(a == NA_INTEGER));
  table.add<1, DType::kInteger, kLogical, kInBody>("is.finite", GPUBASE_VALUE(a != NA_INTEGER));
  for (const char* name : {"is.nan", "is.infinite"}) {
    table.add<1, DType::kInteger, kLogical, kInBody>(name, GPUBASE_VALUE(0));
  }
  for (const char* name : {"is.na", "is.nan", "is.finite", "is.infinite"}) {
    table.add<1, DType::kRaw, kLogical>(name, GPUBASE_VALUE(0));
  }
  table.add<1, kLogical, kLogical, kInBody>("is_true", GPUBASE_VALUE(a != 0 && a != NA_INTEGER));
}

}  // namespace

void add_logic(Table& table) {
  add_comparisons<DType::kDouble>(table);
  add_comparisons<DType::kFloat>(table);
  add_comparisons<DType::kInteger>(table);
  add_comparisons<DType::kRaw>(table);
  add_comparisons<DType::kIndex>(table);
  add_extremes<DType::kDouble>(table);
  add_extremes<DType::kFloat>(table);
  add_extremes<DType::kInteger>(table);
  add_extremes<DType::kIndex>(table);
  add_tests(table);

  table.add<1, kLogical>("!", GPUBASE_VALUE(a == 0));
  table.add<2, kLogical, kLogical, kInBody>("&", GPUBASE_BODY({
    if (a == 0 || b == 0) return 0;
    return a == NA_INTEGER || b == NA_INTEGER ? NA_INTEGER : 1;
  }));
  table.add<2, kLogical, kLogical, kInBody>("|", GPUBASE_BODY({
    if ((a != 0 && a != NA_INTEGER) || (b != 0 && b != NA_INTEGER)) return 1;
    return a | b;
  }));
  table.add<1, DType::kRaw>("!", GPUBASE_VALUE(255 - a));
  table.add<2, DType::kRaw>("&", GPUBASE_VALUE(a & b));
  table.add<2, DType::kRaw>("|", GPUBASE_VALUE(a | b));

  add_choice<DType::kDouble>(table, GPUBASE_VALUE(a == NA_INTEGER ? NA_DOUBLE : a ? b : c));
  add_choice<DType::kFloat>(table, GPUBASE_VALUE(a == NA_INTEGER ? NA_FLOAT : a ? b : c));
  add_choice<DType::kInteger>(table, GPUBASE_VALUE(a == NA_INTEGER ? a : a ? b : c));
  add_choice<kLogical>(table, GPUBASE_VALUE(a == NA_INTEGER ? a : a ? b : c));
  add_choice<DType::kRaw>(table, GPUBASE_VALUE(a == NA_INTEGER ? 0 : a ? b : c));
  add_choice<DType::kIndex>(table, GPUBASE_VALUE(a == NA_INTEGER ? -1 : a ? b : c));
  table.real<2, kInBody>("exceeds", GPUBASE_VALUE(a > b ? 1 : 0));
}

}  // namespace gpubase::ops
