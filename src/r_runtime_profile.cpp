#include "r_call.h"
#include "runtime/profile.h"

using namespace gpubase;

// [[Rcpp::export(rng = false)]]
double cpp_open_profile() {
  return r::guarded([] { return static_cast<double>(Profile::open()); });
}

// The columns. A failure of the device gives an error, and still ends the profile.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_close_profile(double mark) {
  constexpr const char* kKinds[] = {"compile", "upload", "kernel", "library", "download"};
  std::vector<Profile::Entry> entries;
  try {
    entries = Profile::close(static_cast<Size>(mark));
  } catch (const Error& error) {
    r::signal(error);
  }
  const auto column = [&entries](const auto& field) {
    std::vector<std::decay_t<decltype(field(entries.front()))>> values;
    values.reserve(entries.size());
    for (const Profile::Entry& entry : entries) values.push_back(field(entry));
    return values;
  };
  using Entry = const Profile::Entry&;
  return Rcpp::List::create(
      Rcpp::_["device"] = column([](Entry x) { return x.device; }),
      Rcpp::_["kind"] =
          column([&](Entry x) { return std::string(kKinds[static_cast<int>(x.activity)]); }),
      Rcpp::_["name"] = column([](Entry x) { return x.name; }),
      Rcpp::_["start"] = column([](Entry x) { return x.interval.start; }),
      Rcpp::_["duration"] = column([](Entry x) { return x.interval.duration; }),
      Rcpp::_["bytes"] = column([](Entry x) { return static_cast<double>(x.bytes); }),
      Rcpp::_["stream"] = column([](Entry x) { return x.stream; }));
}
