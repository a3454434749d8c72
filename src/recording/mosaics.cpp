#include "recording/mosaics.h"

#include <algorithm>
#include <unordered_map>

#include "recording/formulas.h"

namespace gpubase::recording {

Term assemble(Graph& graph, const Tiles& tiles) {
  if (tiles.size() == 1) return graph.slice({&graph, tiles[0].step}, tiles[0].at, 1);
  struct Source {
    Id step;
    Positions taken;
    Size first = 0;
  };
  std::vector<Source> sources;
  std::unordered_map<Id, int> source_of;
  std::vector<int> owners(tiles.size());
  Positions places(tiles.size());
  for (std::size_t i = 0; i < tiles.size(); ++i) {
    const bool is_same = i > 0 && tiles[i].step == tiles[i - 1].step;
    owners[i] = is_same ? owners[i - 1]
                        : source_of.try_emplace(tiles[i].step, sources.size()).first->second;
    if (owners[i] == static_cast<int>(sources.size())) sources.push_back({tiles[i].step, {}});
    Positions& taken = sources[owners[i]].taken;
    places[i] = static_cast<std::int32_t>(taken.size());
    taken.push_back(tiles[i].at);
  }
  std::vector<Term> parts;
  Size first = 0;
  for (Source& source : sources) {
    source.first = std::exchange(first, first + static_cast<Size>(source.taken.size()));
    parts.push_back(graph.gather({&graph, source.step}, std::move(source.taken)));
  }
  for (std::size_t i = 0; i < tiles.size(); ++i)
    places[i] += static_cast<std::int32_t>(sources[owners[i]].first);
  return graph.gather(graph.join(parts), std::move(places));
}

int Mosaics::add(Tiles tiles) {
  tile_count_ += static_cast<Size>(tiles.size());
  versions_.push_back({std::move(tiles)});
  return static_cast<int>(versions_.size()) - 1;
}

int Mosaics::change(int version, const Positions& positions, const Tiles& tiles) {
  this->tiles(version);
  Version& old = versions_[version];
  for (std::size_t i = 0; i < positions.size(); ++i) {
    old.changes.emplace_back(positions[i],
                             std::exchange(old.table[positions[i]], tiles[i % tiles.size()]));
  }
  tile_count_ += static_cast<Size>(positions.size());
  versions_.push_back({std::exchange(old.table, {})});
  return old.next = static_cast<int>(versions_.size()) - 1;
}

const Tiles& Mosaics::tiles(int version) {
  std::vector<int> path;
  for (int at = version; versions_[at].next != kNone; at = versions_[at].next) path.push_back(at);
  for (auto at = path.rbegin(); at != path.rend(); ++at) {
    Version& wanted = versions_[*at];
    Version& holder = versions_[std::exchange(wanted.next, kNone)];
    wanted.table = std::exchange(holder.table, {});
    holder.next = *at;
    holder.changes = std::exchange(wanted.changes, {});
    std::reverse(holder.changes.begin(), holder.changes.end());
    for (auto& [position, tile] : holder.changes) std::swap(wanted.table[position], tile);
  }
  return versions_[version].table;
}

Term Mosaics::term(Graph& graph, int version) {
  if (versions_[version].assembled == kNone)
    versions_[version].assembled = assemble(graph, tiles(version)).id;
  return {&graph, versions_[version].assembled};
}

}  // namespace gpubase::recording
