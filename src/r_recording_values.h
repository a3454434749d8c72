#pragma once

#include <optional>

#include "array/values.h"
#include "r_call.h"
#include "recording/recording.h"

// The vectors that a function sees while it is recorded. They are ALTREP, so that every read of
// their values is noticed. Values without a derivative then become a guard, and any others end the
// recording.
namespace gpubase::r {

using recording::Id;
using recording::Term;

// A recording as R holds it.
struct Session {
  // Null once it has been dropped.
  std::shared_ptr<recording::Recording> recording;
  bool is_open = true;
  // Whether a number with a derivative has been read.
  bool has_leaked = false;
  // The constant that stands for each device array.
  std::vector<std::pair<std::weak_ptr<Values>, Id>> arrays{};
};

// What a recorded vector stands for. It is a step or a mosaic.
struct Recorded {
  static constexpr int kNone = -1;

  Id step = kNone;
  int mosaic = kNone;
  // A step of 0 and 1. If there is one, the vector has only those elements of `step` where it is 1,
  // and its length is not known until something asks for it.
  Id mask = kNone;
  // That of the step or mosaic.
  int length = 0;
};

// The session that is being recorded, or NULL. The caller keeps it from the collector.
SEXP& current_session();
// Leaves the user's function if the recording has ended.
recording::Recording& current_recording();

// None for a plain vector, which a recorded one also is after it has been read.
std::optional<Recorded> recorded_in(SEXP x);
// Whether `x` is recorded, or is numbers of no class that gives them another meaning.
bool is_operand(SEXP x);
// The device of an array whose values can stay there, or null for any other operand.
Device* device_holding(SEXP x);
// These take any operand. The first ignores a mask, and the second makes it a guard.
Term unmasked_term(SEXP x);
Recorded without_mask(SEXP x);
Term term_of(SEXP x);

// It has the dim, dimnames and names of `like`, unless that is NULL.
SEXP make_recorded(const Recorded& value, bool is_logical, SEXP like = R_NilValue);
SEXP make_recorded(Term value, bool is_logical = false, SEXP like = R_NilValue);
void copy_shape(SEXP from, SEXP to);

// The values as a plain vector, without notice. They must not get back into the function.
SEXP peek_at(SEXP x);

}  // namespace gpubase::r
