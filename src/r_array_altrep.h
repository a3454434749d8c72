#pragma once

#include <functional>

#include "r_array_contents.h"
#include "r_array_labels.h"

// R vectors whose elements are on a device. They have no attributes of their own.
namespace gpubase::r {

SEXP make_vector(std::shared_ptr<Values> values);
// The values of the plain vector `copy`, which go to the device on first use.
SEXP make_vector(SEXP copy, const Label& label);

// Calls work(), and frees what make_vector() made meanwhile without waiting for R's collector.
// After an error they are left to the collector, since a handler may have kept some.
void with_temporary_vectors(const std::function<void()>& work);

// The vector that `x` is, or that R has wrapped to give it other attributes. Null if there is none.
SEXP vector_behind(SEXP x);
// A Dataptr_or_null method must return the vector itself if this is true.
bool answers_probe(SEXP vector);

// R's own code for saving takes a pointer to the values. This says that it is done with that.
void finish_saving();

Contents& contents_of(SEXP vector);

// For a method through which R or another package reads a vector: calls work(may_call_r). It
// returns false if that failed on a thread, which cannot signal.
bool serve_reader(const std::function<void(bool)>& work);

}  // namespace gpubase::r
