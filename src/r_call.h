#pragma once

#include <new>
#include <string>
#include <type_traits>

#include <Rcpp/Lightest>

#include "runtime/error.h"
#include "runtime/warning.h"

namespace gpubase::r {

// Signals the error in R, with its classes.
[[noreturn]] void signal(const Error& error);

// Refuses a call from within another, and hands R's options to the core.
void begin_call();

// For a thread that cannot call R. The next call signals the error.
void defer(const Error& error);

double number_option(SEXP name, double otherwise, double least);

// Signals the pending warnings in R, and keeps `result` from the collector meanwhile.
void signal_warnings(SEXP result);

template <class Work>
auto with_warnings(const Work& work) -> decltype(work()) {
  if constexpr (std::is_void_v<decltype(work())>) {
    work();
    signal_warnings(R_NilValue);
  } else if constexpr (std::is_same_v<decltype(work()), SEXP>) {
    SEXP result = work();
    signal_warnings(result);
    return result;
  } else {
    auto result = work();
    signal_warnings(R_NilValue);
    return result;
  }
}

// Every entry point runs its work in this.
template <class Work>
auto guarded(const Work& work) -> decltype(work()) {
  try {
    begin_call();
    return with_warnings(work);
  } catch (const Error& error) {
    signal(error);
  } catch (const std::bad_alloc&) {
    signal({ErrorKind::kMemory, "The computer's memory has run out. Use smaller data."});
  } catch (const std::length_error&) {
    signal({ErrorKind::kMemory, "That needs more memory than a computer has. Use smaller data."});
  }
}

// R's own jumps, for an interrupt or an error, become exceptions on their way through the core.
template <class Work>
SEXP protect_unwinding(Work work) {
  return Rcpp::unwindProtect([](void* data) { return (*static_cast<Work*>(data))(); }, &work);
}

// A vector that is not yet protected or filled. Failure is a memory error.
SEXP allocate_vector(SEXPTYPE type, Size length);

}  // namespace gpubase::r
