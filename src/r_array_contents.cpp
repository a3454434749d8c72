#include "r_array_contents.h"

#include <algorithm>
#include <functional>
#include <string_view>
#include <utility>

#include "array/saved_array.h"
#include "exec/host_memory.h"
#include "exec/pieces.h"
#include "runtime/profile.h"

namespace gpubase::r {
namespace {

constexpr double kDefaultCopyLimit = 0x1p26;
constexpr Size kLongestWindow = 64 * kKiB;
// A trip to the device takes as long as copying about this much.
constexpr Size kBytesPerTrip = 32 * kKiB;
// An array that needs more of the machine's memory is copied whole only for a pointer.
constexpr Size kHostShare = 4;

Size copy_limit() {
  static SEXP option = Rf_install("gpubase.copy_limit");
  return static_cast<Size>(std::min(number_option(option, kDefaultCopyLimit, 0), 0x1p62));
}

}  // namespace

DType host_type(DType type) {
  return type == DType::kFloat || type == DType::kIndex ? DType::kDouble : type;
}

SEXPTYPE sexp_type(DType type) {
  constexpr SEXPTYPE kTypes[kTypeCount] = {REALSXP, REALSXP, INTSXP, LGLSXP, RAWSXP, REALSXP};
  return kTypes[static_cast<int>(type)];
}

void* data_of(SEXP vector) {
  if (TYPEOF(vector) == RAWSXP) return RAW(vector);
  return TYPEOF(vector) == REALSXP ? static_cast<void*>(REAL(vector)) : INTEGER(vector);
}

void announce_copy(Size bytes) {
  if (bytes <= copy_limit()) return;
  const Rcpp::Function announce = Rcpp::Environment::namespace_env("gpubase")["announce_copy"];
  announce(format_bytes(bytes));
}

Contents::Contents(std::shared_ptr<Values> values)
    : type_(values->type()),
      length_(values->length()),
      device_id_(values->device().info().id),
      values_(std::move(values)) {}

Contents::Contents(DType type, Size length, std::string device_id, void* copy)
    : type_(type), length_(length), device_id_(std::move(device_id)), copy_(copy) {}

Size Contents::bytes(Size count) const { return count * size_of(host_type(type_)); }

Device& Contents::device() {
  if (values_) return values_->device();
  Device& found = device_for_saved(device_id_, type_);
  device_id_ = found.info().id;
  return found;
}

std::size_t Contents::checksum() {
  const std::string_view all(static_cast<const char*>(copy()), bytes(length_));
  const auto hash = std::hash<std::string_view>();
  std::vector<std::size_t> parts(ceil_div(bytes(length_), kMiB));
  Stream(device_id_, "host").run(Activity::kKernel, "checksum", bytes(length_), [&] {
    run_ranges(bytes(length_), kMiB, [&](Size first, Size count) {
      parts[first / kMiB] = hash(all.substr(first, count));
    });
  });
  return hash({reinterpret_cast<const char*>(parts.data()), parts.size() * sizeof(std::size_t)});
}

// R asks for a writeable pointer also to read, so only a checksum shows that nothing was written.
std::shared_ptr<Values> Contents::values(SEXP owner) {
  const std::size_t now = is_exposed_ ? checksum() : checksum_;
  if (values_ && now == checksum_) return values_;
  Device& home = device();
  const Array stored = store(home, cast(host_vector(copy(), host_type(type_), length_), type_));
  values_ = std::make_shared<Values>(home, stored.expression());
  checksum_ = now;
  if (!is_exposed_) withdraw(owner);
  return values_;
}

void Contents::make_copy(SEXP owner) {
  const auto fill = [this](void* to) {
    prepare_pages(to, bytes(length_));
    read(0, length_, to);
    window_ = {};
    copy_ = to;
  };
  if (owner == nullptr) {
    copy_of_thread_.reset(new std::byte[bytes(length_)]);
    return fill(copy_of_thread_.get());
  }
  const Rcpp::Shield<SEXP> vector(allocate_vector(sexp_type(type_), length_));
  announce_copy(bytes(length_));
  // A handler of the message may have read the array.
  if (copy() != nullptr) return;
  fill(data_of(vector));
  R_set_altrep_data2(owner, vector);
}

void Contents::expose(SEXP owner) {
  if (copy() == nullptr) make_copy(owner);
  if (!is_exposed_) checksum_ = checksum();
  is_exposed_ = true;
}

void Contents::withdraw(SEXP owner) {
  if (is_exposed_ && checksum() != checksum_) return;
  is_exposed_ = false;
  if (!values_) return;
  copy_ = nullptr;
  R_set_altrep_data2(owner, R_NilValue);
}

void Contents::read(Size first, Size count, void* to) {
  if (count == 0) return;
  if (copy() == nullptr) return values_->read(first, count, to, host_type(type_));
  std::memcpy(to, static_cast<const std::byte*>(copy()) + bytes(first), bytes(count));
}

bool Contents::read_if_at_hand(Size first, Size count, void* to) const {
  const auto* from = static_cast<const std::byte*>(copy());
  if (from == nullptr) {
    first -= window_first_;
    if (first < 0 || bytes(first + count) > static_cast<Size>(window_.size())) return false;
    from = window_.data();
  }
  std::memcpy(to, from + bytes(first), bytes(count));
  return true;
}

// The window doubles while the reads go straight on. When the fetches have cost twice as much as a
// whole copy would, that is made.
void Contents::read_ahead(SEXP owner, Size first, Size count) {
  const Size cost = fetched_bytes_ + fetches_ * kBytesPerTrip;
  if (cost > 2 * bytes(length_) && bytes(length_) < physical_memory() / kHostShare) {
    return make_copy(owner);
  }
  const Size last_count = static_cast<Size>(window_.size()) / bytes(1);
  if (first == window_first_ + last_count) {
    count = std::max(count, std::min({2 * last_count, kLongestWindow, length_ - first}));
  }
  const Size before = std::exchange(fetched_bytes_, fetched_bytes_ + bytes(count));
  ++fetches_;
  if (owner != nullptr && before <= copy_limit()) announce_copy(fetched_bytes_);
  std::vector<std::byte> fresh(bytes(count));
  read(first, count, fresh.data());
  window_ = std::move(fresh);
  window_first_ = first;
}

}  // namespace gpubase::r
