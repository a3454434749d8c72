#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "array/values.h"
#include "r_call.h"

namespace gpubase::r {

// What an ALTREP vector stands for: values on a device, a copy of them on the host, or both.
// `owner` is that vector, which keeps the copy from the collector. Where it is null, the caller is
// on a thread that must not call R.
class Contents {
 public:
  explicit Contents(std::shared_ptr<Values> values);
  // The values are at `copy` for now, and go to the device on first use.
  Contents(DType type, Size length, std::string device_id, void* copy);

  [[nodiscard]] DType type() const { return type_; }
  [[nodiscard]] Size length() const { return length_; }
  [[nodiscard]] const std::string& device_id() const { return device_id_; }
  Device& device();
  // Null if there is none. It has R's own type for the elements, and is the truth.
  [[nodiscard]] void* copy() const { return copy_; }
  // Whether someone has had its address, and so may write to it at any time.
  [[nodiscard]] bool is_exposed() const { return is_exposed_; }
  // Null unless the device surely has the values.
  [[nodiscard]] std::shared_ptr<Values> sure_values() const {
    return is_exposed_ ? nullptr : values_;
  }

  // Uploads the copy first if that is newer.
  std::shared_ptr<Values> values(SEXP owner);
  void expose(SEXP owner);
  // Undoes expose(), once the pointer is out of use, unless something wrote through it.
  void withdraw(SEXP owner);
  void read(Size first, Size count, void* to);
  // These two serve R's reads of one element after another. The first needs no device.
  bool read_if_at_hand(Size first, Size count, void* to) const;
  void read_ahead(SEXP owner, Size first, Size count);

 private:
  [[nodiscard]] Size bytes(Size count) const;
  std::size_t checksum();
  void make_copy(SEXP owner);

  DType type_;
  Size length_;
  std::string device_id_;
  std::shared_ptr<Values> values_;
  std::atomic<void*> copy_{nullptr};
  std::unique_ptr<std::byte[]> copy_of_thread_;
  std::atomic<bool> is_exposed_{false};
  // Of an exposed copy, when it was last the same as the device's values.
  std::size_t checksum_ = 0;
  std::vector<std::byte> window_;
  Size window_first_ = 0;
  Size fetched_bytes_ = 0;
  Size fetches_ = 0;
};

// The type in which R holds such elements.
DType host_type(DType type);
SEXPTYPE sexp_type(DType type);
void* data_of(SEXP vector);

// Tells the user of a copy to the host, if it is above the option's limit.
void announce_copy(Size bytes);

}  // namespace gpubase::r
