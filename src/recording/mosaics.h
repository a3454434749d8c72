#pragma once

#include <utility>

#include "recording/graph.h"

namespace gpubase::recording {

// An element of a step.
struct Tile {
  Id step;
  std::int32_t at;
};

using Tiles = std::vector<Tile>;

// The step that has these elements, in this order.
Term assemble(Graph& graph, const Tiles& tiles);

// Vectors that are put together from the elements of steps, by their numbers. A loop that fills one
// makes a version in each turn, so versions share one table, which holds the last one used. The
// others are kept as their changes (Baker's rerooting).
class Mosaics {
 public:
  int add(Tiles tiles);
  // A new version, with other tiles at some positions.
  int change(int version, const Positions& positions, const Tiles& tiles);
  // Valid until the next call of any of these.
  const Tiles& tiles(int version);
  Term term(Graph& graph, int version);
  [[nodiscard]] Size tile_count() const { return tile_count_; }

 private:
  static constexpr int kNone = -1;

  struct Version {
    Tiles table;
    // Without a table, it is that version with these tiles put back, from the last to the first.
    int next = kNone;
    std::vector<std::pair<std::int32_t, Tile>> changes{};
    Id assembled = kNone;
  };

  std::deque<Version> versions_;
  Size tile_count_ = 0;
};

}  // namespace gpubase::recording
