// What the temp size and the compute of every algorithm come to. A job is made from a plan and
// arguments, which it checks, and has three members:
//
//   temp_bytes()
//   bind(state)                   checks the slots, copies them, and says which may overlap
//   launch(context, temp, state)
#pragma once

#include "desc/handles.h"
#include "driver/temp_storage.h"
#include "plan/plan.h"

namespace wf {

template <class Args, class Job>
void run_job(const Plan& plan, const Args& args, Job&& job) {
  State state;
  job.bind(state);
  const uint64_t temp_bytes = job.temp_bytes();
  check_temp_size(args.temp, args.temp_size, temp_bytes);
  state.check_overlap(aligned_temp(args.temp), args.temp != nullptr ? temp_bytes : 0);

  const StreamContext context(args.stream, plan.arch());
  const TempStorage temp(context, args.temp, temp_bytes);
  job.launch(context, temp.data(), state);
}

// A plan that takes Args, a struct of the C API.
template <class Args>
struct PlanFor : Plan {
  using Plan::Plan;

  virtual uint64_t temp_size(const Args& args) const = 0;
  virtual void compute(const Args& args) const = 0;
};

// Completes a plan whose with_job(args, use) calls `use` on the job for those arguments.
template <class Base, class Args>
struct RunsJobs final : Base {
  using Base::Base;

  uint64_t temp_size(const Args& args) const override {
    return this->with_job(args, [](const auto& job) { return temp_size_for(job.temp_bytes()); });
  }
  void compute(const Args& args) const override {
    this->with_job(args, [&](auto&& job) { run_job(*this, args, job); });
  }
};

}  // namespace wf
