#include "backend/gpu/kernel_types.h"

#include "backend/gpu/kernel_cache.h"

namespace gpubase::gpu {
namespace {

struct TypeText {
  const char* name;
  const char* na;
  const char* highest;
};

const TypeText& text_of(DType type) {
  static constexpr TypeText kTexts[kTypeCount] = {{"double", "NA_DOUBLE", "FLOAT_INFINITY"},
                                                  {"float", "NA_FLOAT", "FLOAT_INFINITY"},
                                                  {"int", "NA_INTEGER", "LARGEST_INTEGER"},
                                                  {"int", "NA_INTEGER", "LARGEST_INTEGER"},
                                                  {"uchar", "0", "255"},
                                                  {"i64", "-1", "0x7FFFFFFFFFFFFFFF"}};
  return kTexts[static_cast<int>(type)];
}

}  // namespace

const char* na_text(DType type) { return text_of(type).na; }

bool has_na(DType type) { return type != DType::kRaw && type != DType::kIndex; }

std::string missing_test(DType type, const std::string& value) {
  if (!has_na(type)) return "false";
  return '(' + value + (is_real(type) ? " != " + value : " == NA_INTEGER") + ')';
}

const char* kernel_type(DType type) { return text_of(type).name; }

std::string generate_value_type(DType type) {
  const TypeText& text = text_of(type);
  const std::string name = text.name;
  return "typedef " + name + " value_t;\n" + define({{"IS_REAL", is_real(type) ? 1 : 0}}) +
         define("NA_VALUE", text.na) + define("HIGHEST_VALUE", text.highest) +
         define("is_missing(x)", missing_test(type, "(x)")) +
         define("is_na(x)", has_na(type) ? "is_na_" + name + "(x)" : "false");
}

}  // namespace gpubase::gpu
