#include <array>

#include "backend/gpu/kernel_types.h"
#include "backend/gpu/linalg/gpu_linalg.h"
#include "backend/gpu/linalg/sparse.h"

namespace gpubase::gpu {
namespace {

// As in conjugate.cl. They stay on the device, so the host waits for no single step.
enum Slot : std::uint8_t { kWeightedSquares, kSquares, kTarget, kSteps, kIsIndefinite, kSlots = 7 };

// Elements for each work-item of a kernel that ends in a sum.
constexpr Size kEach = 8;

}  // namespace

void GpuLinalg::conjugate_steps(const Compressed& a, const ConjugateVectors& vectors, Size count,
                                ConjugateState& state) {
  const auto prepare_stage = [&](const char* path) {
    return gpu_.prepare([&](Size group) {
      return KernelSpec{path,
                        group,
                        define("real", kernel_type(a.type)) + define({{"EACH", kEach}}),
                        {"linalg/conjugate.cl"}};
    });
  };
  const GpuDevice::Launcher scalars = prepare_stage("linalg/conjugate_scalars");
  const GpuDevice::Launcher residual = prepare_stage("linalg/conjugate_residual");
  const GpuDevice::Launcher direction = prepare_stage("linalg/conjugate_direction");
  const Size width = size_of(a.type);
  const Size groups = ceil_div(a.rows, residual.group_size * kEach);
  const SharedBuffer partials = gpu_.pool().allocate(std::max(a.tile_count, 2 * groups) * width);
  const SharedBuffer slots = gpu_.pool().allocate(kSlots * width);
  std::array<double, kSlots> numbers = {state.weighted_squares, state.squares, state.target};
  gpu_.upload(*slots, a.type, numbers.data(), DType::kDouble, kSlots);

  for (Size step = 0; step < count; ++step) {
    multiply_sparse_vector(gpu_, a, MatrixView::dense(vectors.direction, a.rows, 1),
                           MatrixView::dense(vectors.image, a.rows, 1), partials.get());
    scalars(1, Arguments().add(*partials, static_cast<int>(a.tile_count), 0, *slots));
    residual(groups, Arguments()
                         .add(*slots, a.rows, vectors.residual, vectors.image,
                              vectors.inverse_diagonal, *partials)
                         .moves(4 * a.rows * width));
    scalars(1, Arguments().add(*partials, static_cast<int>(groups), 1, *slots));
    direction(ceil_div(a.rows, direction.group_size),
              Arguments()
                  .add(*slots, a.rows, vectors.solution, vectors.direction, vectors.residual,
                       vectors.inverse_diagonal)
                  .moves(6 * a.rows * width));
  }

  gpu_.download(numbers.data(), DType::kDouble, *slots, a.type, 0, kSlots);
  state = {numbers[kWeightedSquares], numbers[kSquares], numbers[kTarget],
           state.steps + static_cast<Size>(numbers[kSteps]), numbers[kIsIndefinite] != 0};
}

}  // namespace gpubase::gpu
