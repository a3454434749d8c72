#include "array/tier.h"
#include "backend/common_kernels.h"
#include "backend/gpu/faults.h"
#include "backend/gpu/gpu_device.h"
#include "r_call.h"
#include "runtime/errand.h"
#include "runtime/registry.h"

using namespace gpubase;

// Plans that the `nth` call of a kind fails. Returns whether the plan before it struck.
// [[Rcpp::export(rng = false)]]
bool cpp_plan_fault(int kind, double nth, bool lasts) {
  gpu::FaultPlan& plan = gpu::fault_plan();
  plan.fault = static_cast<gpu::Fault>(kind);
  plan.lasts = lasts;
  return plan.countdown.exchange(static_cast<Size>(nth)) <= 0;
}

// [[Rcpp::export(rng = false)]]
double cpp_unreleased_blocks() { return static_cast<double>(gpu::fault_plan().blocks); }

// [[Rcpp::export(rng = false)]]
void cpp_forget_kernels(const std::string& id) {
  r::guarded([&] {
    auto& gpu = dynamic_cast<gpu::GpuDevice&>(open_device(id));
    gpu.wait();
    gpu.kernels().clear();
  });
}

// By the numbers of Tier, from 0. Returns the one before.
// [[Rcpp::export(rng = false)]]
int cpp_choose_tier(int tier) {
  return static_cast<int>(chosen_tier.exchange(static_cast<Tier>(tier)));
}

// A driver that computes on the CPU does not do this by itself.
// [[Rcpp::export(rng = false)]]
void cpp_foresee_common_kernels(const std::string& id) {
  r::guarded([&] { foresee_common_kernels(open_device(id)); });
}

// Unlike a profile, this includes the self-test.
// [[Rcpp::export(rng = false)]]
double cpp_seconds_waited_for_compilers() { return Errand::seconds_waited(); }
