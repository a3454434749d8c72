#pragma once

#include <type_traits>
#include <vector>

#include "runtime/memory_pool.h"

namespace gpubase {

// A kernel's arguments, copied. Both APIs take a buffer as the bytes of its handle.
class Arguments {
 public:
  struct Slot {
    std::size_t offset;
    std::size_t bytes;
    // Then it has no data, and stands for so many bytes of each group's local memory.
    bool is_local = false;
  };

  // Room for most kernels, so that a launch allocates twice and not ten times.
  Arguments() {
    words_.reserve(kUsualCount);
    slots_.reserve(kUsualCount);
  }

  template <class... Values>
  Arguments& add(const Values&... values) {
    (add_one(values), ...);
    return *this;
  }

  Arguments& add_bytes(const void* data, std::size_t bytes) {
    slots_.push_back({words_.size(), bytes});
    words_.resize(words_.size() + (bytes + sizeof(Word) - 1) / sizeof(Word));
    std::memcpy(&words_[slots_.back().offset], data, bytes);
    return *this;
  }

  Arguments& add_local(Size bytes) {
    slots_.push_back({0, static_cast<std::size_t>(round_up(bytes, kWidestType)), true});
    return *this;
  }

  // For the profile: bytes of the device's memory that the launch reads or writes.
  Arguments& moves(Size bytes) {
    moved_ += bytes;
    return *this;
  }

  [[nodiscard]] Size moved() const { return moved_; }
  [[nodiscard]] const std::vector<Slot>& slots() const { return slots_; }
  [[nodiscard]] const void* data(const Slot& slot) const { return &words_[slot.offset]; }

 private:
  using Word = std::uint64_t;
  static constexpr std::size_t kUsualCount = 24;
  static constexpr Size kWidestType = 32;

  void add_one(const Buffer& buffer) { add_bytes(&buffer.handle, sizeof buffer.handle); }

  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  void add_one(Number number) {
    add_bytes(&number, sizeof number);
  }

  std::vector<Word> words_;
  std::vector<Slot> slots_;
  Size moved_ = 0;
};

}  // namespace gpubase
