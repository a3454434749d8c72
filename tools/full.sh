# shellcheck shell=bash disable=SC2154 # tools/check sets the variables.
# The steps that `tools/check --full` adds: other toolchains, sanitizers and small devices.

# shellcheck disable=SC2034 # tools/check uses it.
further_steps=(cran generated restricted windows arm clang address threads torture examples small
  compiled mixed floats oclgrind intel other_cards old_cuda r45 r45_tests r46)

# usage: install_into LIBRARY [MAKEVARS_LINE ...]    builds the tarball's package in another way
install_into() {
  mkdir -p "$work/$1"
  printf '%s\n' "include $root/tools/check.mk" "${@:2}" >"$work/$1.mk"
  R_MAKEVARS_USER=$work/$1.mk R CMD INSTALL --no-docs --no-test-load -l "$work/$1" \
    "$work"/gpubase_*.tar.gz >"$work/$1.log" 2>&1 || { cat "$work/$1.log" && false; }
}

# With the first R on the path, and its own compiler flags. Checks that need the network are off.
# usage: check_as_cran FOLDER [OPTION ...]    which leaves the package in FOLDER/gpubase.Rcheck
check_as_cran() {
  install_packages devscripts
  mkdir -p "$work/$1"
  echo "CXX17 = ccache $(R CMD config --no-user-files CXX17)" >"$work/$1.mk"
  (cd "$work/$1" && _R_CHECK_CRAN_INCOMING_REMOTE_=false _R_CHECK_SYSTEM_CLOCK_=false \
    _R_CHECK_FORCE_SUGGESTS_=false \
    GPUBASE_TEST_DEVICES=cpu R_PROFILE_USER=$root/tools/offline.R R_MAKEVARS_USER=$work/$1.mk \
    R CMD check --as-cran --no-manual "${@:2}" ../gpubase_*.tar.gz)
  ! grep -E '^Status:.*(ERROR|WARNING)' "$work/$1/gpubase.Rcheck/00check.log"
}

step_cran() {
  check_as_cran cran
}

# Runs every generated suite with each seed, and fails at the end if any did. PoCL compiles for a
# second a kernel, and so gets few cases.
# usage: run_generated "SEED ..." RSCRIPT ...
run_generated() {
  local suite seed status=0 run=("${@:2}" tests/testthat/generated/run.R)
  for suite in arrays models effects multilevel; do
    for seed in $1; do
      "${run[@]}" "$suite" device=cpu "seed=$seed" </dev/null | cat || status=1
      "${run[@]}" "$suite" device=opencl:0 "seed=$seed" cases=20 </dev/null | cat || status=1
    done
  done
  return "$status"
}

step_generated() {
  run_generated "${GPUBASE_SEEDS:-$(seq 2 11)}" Rscript
}

# shellcheck disable=SC2016 # The dollar is R's.
step_restricted() {
  local backend
  for backend in cpu opencl ${cuda:+cuda}; do
    GPUBASE_BACKEND=$backend install_into "$backend"
    R_LIBS=$work/$backend Rscript -e 'library(gpubase); wanted <- commandArgs(TRUE)' \
      -e 'left_out <- with(gpu_sitrep()$findings, tolower(component[grepl("left out", detail)]))' \
      -e 'stopifnot(setequal(left_out, setdiff(c("cuda", "opencl"), wanted)), gpu_sum(1:4) == 10)' \
      -e 'stopifnot("opencl:0" %in% gpu_devices()[["id"]] == (wanted == "opencl"))' "$backend"
  done
}

step_windows() {
  install_packages wine wine64 {gcc,g++,gfortran}-mingw-w64-x86-64-posix libz-mingw-w64-dev \
    dpkg-dev unzip
  local top=$kept/win device
  tools/windows/build-r "$top"
  "$top/bin/install-package" "$root" >"$work/windows.log" 2>&1 ||
    { cat "$work/windows.log" && false; }
  if grep 'warning:' "$work/windows.log"; then false; fi
  tools/windows/check-vectors "$top"
  tools/windows/find-libraries "$top"
  for device in cpu opencl:0; do
    "$top/bin/run-r" Rscript tools/user-scripts.R "$device" </dev/null 2>&1 | cat
  done
  run_generated 1 "$top/bin/run-r" Rscript
}

step_arm() {
  install_packages g++-aarch64-linux-gnu qemu-user
  make -s -f tools/selftest/Makefile BUILD="$work/arm" CXX="ccache aarch64-linux-gnu-g++" \
    FLAGS="-O2 -static" "$work/arm/loops.exe"
  qemu-aarch64 "$work/arm/loops.exe" NEON
}

step_clang() {
  install_packages clang
  # shellcheck disable=SC2016 # make expands it.
  install_into clang 'CXX17 = ccache clang++ -Wall -Wextra -Werror $(subst -I,-isystem ,$(CLINK_CPPFLAGS))'
  R_LIBS=$work/clang run_tests cpu
}

# Intel's driver, which step `other_cards` installs, opens a library in a way that sanitizers refuse.
pocl_alone=/etc/OpenCL/vendors/pocl.icd

# R's own leaks are many, so those of the core are left to the tests of its memory.
step_address() {
  install_into address "CXX17 += -fsanitize=address,undefined -fno-sanitize-recover=all" \
    "CXX17FLAGS = -O1 -g1"
  local runtimes
  runtimes="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)"
  local -x R_LIBS=$work/address GPUBASE_POOL=off ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1
  local -x OCL_ICD_VENDORS=$pocl_alone
  LD_PRELOAD=$runtimes run_tests cpu \
    'array|masks|versions|linalg|pvar|sum|saved|sparse|-fit|several|recording|own-|family|multilevel-mle'
  LD_PRELOAD=$runtimes GPUBASE_DEVICE=opencl:0 Rscript tools/kernel-tour.R
}

step_threads() {
  local -x OCL_ICD_VENDORS=$pocl_alone
  ./configure >/dev/null
  make -s -f tools/selftest/Makefile BUILD="$work/threads" CXX="ccache g++" \
    FLAGS="-O1 -g1 -fsanitize=thread"
  # The sanitizer needs addresses that are not randomised, and cannot see into the driver.
  TSAN_OPTIONS="halt_on_error=1 ignore_noninstrumented_modules=1" setarch -R \
    "$work/threads/selftest.exe" inst/kernels "$work/cache" cpu opencl:0
}

step_torture() {
  Rscript tools/torture.R
}

step_examples() {
  Rscript tools/wrapped-examples.R
}

step_small() {
  POCL_MAX_WORK_GROUP_SIZE=32 POCL_MEMORY_LIMIT=1 run_tests opencl:0
}

# Tests seldom repeat an expression so often that it gets a kernel of its own.
step_compiled() {
  mkdir -p "$work/kernels"
  GPUBASE_TEST_KERNELS=$work/kernels GPUBASE_TEST_TIER=compiled run_tests opencl:0 'array|versions'
  Rscript tools/nvrtc.R "$work/kernels"
}

# Every model and sampler in mixed precision.
step_mixed() {
  GPUBASE_TEST_PRECISION=mixed run_tests cpu,opencl:0 'models|posterior|exec-(shards|several|streaming)'
  GPUBASE_TEST_PRECISION=mixed on_rusticl run_tests opencl:0 'models-(eff|fam|logit-(fit|new)|mle|prior|sep)'
}

# With no list of devices, a test that needs doubles passes over rusticl.
step_floats() {
  mkdir -p "$work/float-kernels"
  GPUBASE_TEST_KERNELS=$work/float-kernels on_rusticl \
    run_tests "" 'versions-apply|array-(distributions|groups|match|sort)|linalg-(decompositions|fourier)'
}

# These two need the kernels that steps `test`, `mesa` and `floats` have noted.
step_other_cards() {
  install_packages clang intel-opencl-icd
  Rscript tools/other-cards.R "$work/kernels" "$work/float-kernels"
}

# For the GTX 9xx and 10xx.
step_old_cuda() {
  micromamba create -qy -p "$work/cuda-11" -c conda-forge cudatoolkit=11.2
  micromamba create -qy -p "$work/cuda-12" -c conda-forge cuda-nvrtc=12.0
  GPUBASE_NVRTC_LIBRARY=$work/cuda-11/lib/libnvrtc.so.11.2 Rscript tools/nvrtc.R "$work/kernels" 52
  GPUBASE_NVRTC_LIBRARY=$work/cuda-12/lib/libnvrtc.so.12 Rscript tools/nvrtc.R "$work/kernels" 61
  # CUDA 13 refuses such a card, so this finds the older toolkit, laid out as in NVIDIA's wheel.
  local wheel=$work/python/lib/python3.12/site-packages/nvidia/cuda_nvrtc
  mkdir -p "$wheel"
  ln -s "$work/cuda-12/lib" "$wheel/lib"
  VIRTUAL_ENV=$work/python Rscript -e 'stopifnot(gpubase:::cpp_compile_for_cuda("", 61) > 0)'
}

# Oclgrind lacks some intrinsics that come of optimising, or of inlining `restrict` parameters.
# It cannot compile on one thread while it works on another.
step_oclgrind() {
  install_packages oclgrind
  GPUBASE_OPENCL_LIBRARY=$(dpkg -L oclgrind | grep 'liboclgrind-rt\.so$') \
    GPUBASE_PRECOMPILE=off GPUBASE_TEST_TIER=compiled \
    GPUBASE_DEVICE=opencl:0 GPUBASE_POOL=off oclgrind --data-races --max-errors 10 \
    --build-options "-cl-opt-disable -Drestrict=" --log "$work/oclgrind.log" \
    Rscript tools/kernel-tour.R small
  [[ -f $work/oclgrind.log ]] && ! grep . "$work/oclgrind.log"
}

step_intel() {
  local prefix=$kept/intel
  [[ -d $prefix ]] || micromamba create -qy -p "$prefix" -c conda-forge intel-opencl-rt
  # It needs a newer C++ library than the one that R would load first.
  LD_PRELOAD=$prefix/lib/libstdc++.so.6 OCL_ICD_VENDORS=$prefix/etc/OpenCL/vendors \
    run_tests opencl:0
}

make_r45() {
  [[ -d $kept/r45 ]] || micromamba create -qy -p "$kept/r45" -c conda-forge r-base=4.5 \
    r-{bayesplot,broom,callr,cli,data.table,emmeans,generics,loo,mass,matrix,posterior} \
    r-{car,ggplot2,lmtest,marginaleffects,performance,rcpp,rcppeigen,rstantools,sandwich} \
    r-{knitr,lme4,mgcv,rmarkdown,survival,testthat,tibble,withr,zoo} r-{bit64,coda,haven,parameters} \
    r-{glmmtmb,glmnet,lmertest,nnet,ordinal,pscl,statmod}
}

# conda-forge has no packages for R 4.6, so it borrows those for 4.5 that it can load.
make_r46() {
  [[ ! -d $kept/r46 ]] || return 0
  make_r45
  micromamba create -qy -p "$kept/r46" -c conda-forge r-base=4.6
  R_LIBS='' "$kept/r46/bin/Rscript" tools/borrow-packages.R "$kept/r45/lib/R/library"
}

# usage: check_on_r NAME [OPTION ...]
check_on_r() {
  local -x PATH=$kept/$1/bin:$PATH R_LIBS=
  check_as_cran "$@"
  R_LIBS=$work/$1/gpubase.Rcheck run_generated 1 Rscript
}

step_r45() {
  make_r45
  check_on_r r45 --no-tests
}

# This needs the package that step `r45` has installed.
step_r45_tests() {
  PATH=$kept/r45/bin:$PATH R_LIBS=$work/r45/gpubase.Rcheck run_tests cpu,opencl:0
}

# testthat and rmarkdown are among the packages that it cannot load.
step_r46() {
  make_r46
  check_on_r r46 --no-tests --ignore-vignettes
}
