# A GPU interprets an expression at first, and later runs a kernel of its own; see feed.h.

with_doubles <- Filter(cpp_has_doubles, driver_devices())

in_tier <- function(tier, code) {
  local_tier(tier)
  code
}

# The bits of the values, and the warnings that computing them gave.
outcome <- function(code) {
  warned <- character()
  values <- withCallingHandlers(as.vector(code), warning = function(warning) {
    warned <<- c(warned, conditionMessage(warning))
    invokeRestart("muffleWarning")
  })
  # Which of two missing operands comes through is up to the hardware.
  list(bits = writeBin(replace(values, is.na(values), NA), raw()), warned = sort(warned))
}

steps <- alist(
  a + b, a - b, a * b, a / b, a %% b, a %/% b, a^b, a^2, -a, abs(a), a > b, a == b, a & b, !a,
  pmin(a, b), ifelse(a > 0, a, b), is.na(a), as.integer(a), sqrt(a), floor(a), round(a, 2), exp(a),
  log(a), log1p(a), tanh(a), sin(a), lgamma(a), plogis(a), pnorm(a), dnorm(a, b), a * 0.1 + b,
  a + 1L, a[places], rev(a), a + gpu_runif(length(a), type = type),
  a * gpu_rnorm(length(a), type = type), a - short
)

draw_expression <- function(size) {
  if (size == 0) {
    return(as.name(sample(c("x", "y", "counts", "flags"), 1)))
  }
  left <- sample.int(size, 1) - 1
  operands <- list(a = draw_expression(left), b = draw_expression(size - 1 - left))
  do.call(substitute, list(sample(steps, 1)[[1]], operands))
}

uses <- alist(
  e, sum(e, na.rm = TRUE), var(e, na.rm = TRUE), range(e, na.rm = TRUE), cumsum(e),
  rowSums(`dim<-`(e, c(rows, 6)), na.rm = TRUE), colMeans(`dim<-`(e, c(rows, 6)), na.rm = TRUE),
  t(`dim<-`(e, c(rows, 6))), which(e > 0), which.max(e), x[e > 0]
)

test_in_floats("both tiers give the same bits and warnings", {
  skip_if(device == "cpu")
  is_emulated <- gpu_devices()$kind[gpu_devices()$id == device] == "cpu"
  count <- if (is_emulated && nzchar(Sys.getenv("GPUBASE_TEST_BRIEF"))) 1 else 6
  for (use in rep(uses, count)) {
    type <- sample(unique(c("float", type_on_device(device))), 1)
    rows <- sample(c(1, 77, 20002), 1)
    odd <- function(values, others) sample(c(values[-seq_along(others)], others))
    inputs <- list(
      x = gpu_array(odd(rnorm(6 * rows), c(NA, Inf, 0)), type),
      counts = gpu_array(odd(rpois(6 * rows, 3), c(NA, .Machine$integer.max))),
      flags = gpu_array(runif(6 * rows) < 0.5), short = gpu_array(c(1, 2, 4), type),
      places = sample(6 * rows + 1, 6 * rows, TRUE), type = type, rows = rows
    )
    call <- do.call(substitute, list(use, list(e = draw_expression(sample(8, 1)))))
    seed <- sample.int(1e6, 1)
    found <- lapply(c("interpreted", "compiled"), function(tier) {
      inputs$y <- withr::with_seed(seed, gpu_rnorm(6 * rows, type = type))
      in_tier(tier, withr::with_seed(seed, outcome(eval(call, inputs))))
    })
    expect_identical(found[[1]], found[[2]], label = paste(deparse1(call), type, rows))
  }
})

test_on_devices("sums of random numbers agree in both tiers", devices = with_doubles, {
  margins <- function() {
    draws <- withr::with_seed(1, gpu_runif(c(600, 500))^2)
    list(outcome(rowSums(draws)), outcome(draws))
  }
  expect_identical(in_tier("interpreted", margins()), in_tier("compiled", margins()))
})

test_on_devices("the interpreter takes many vectors and values", devices = with_doubles, {
  local_tier("interpreted")
  columns <- replicate(40, runif(1000), simplify = FALSE)
  works <- list(
    function(x) Reduce(`+`, x), function(x) Reduce(function(a, b) a * a - b, x[1:20], right = TRUE),
    function(x) Reduce(function(sum, k) sum * x[[1]] + k, 1:60, x[[2]])
  )
  for (work in works) expect_identical(as.vector(work(lapply(columns, gpu_array))), work(columns))
})

test_on_devices("the interpreter keeps within a small memory", devices = with_doubles, {
  local_tier("interpreted")
  before <- gpu_memory(empty = TRUE)[["in_use"]]
  withr::local_options(gpubase.memory_limit = before + 3e8)
  draws <- gpu_runif(c(2e5, 100))
  expect_equal(sum(draws^2), sum(colSums(draws^2)))
  expect_lt(gpu_memory()[["peak"]] - before, 8 * length(draws) / 2)
})

own_kernels <- function(device) {
  sum(grepl("return v[1-9]", cpp_kernel_sources(device)))
}

test_on_devices("a loop whose expression grows compiles none", devices = with_doubles, {
  local_tier("automatic")
  known <- own_kernels(device)
  x <- runif(50)
  g <- gpu_array(x)
  for (turn in 1:60) {
    step <- if (turn %% 3 == 0) function(x) x * 0.9 else function(x) abs(x - turn / 100)
    x <- step(x)
    g <- step(g)
    expect_equal(sum(g[seq_len(turn %% 50 + 1)] + 1), sum(x[seq_len(turn %% 50 + 1)] + 1))
  }
  expect_identical(own_kernels(device), known)
})

test_on_devices("an expression in a loop gets its own kernel", devices = with_doubles, {
  local_tier("automatic")
  x <- gpu_array(runif(1e4))
  turn <- function() {
    profile <- gpu_profile(total <- sum(exp(x * 3) / (x - 7) + 1 / x))
    list(total = total, kernels = profile$name[profile$kind == "kernel"])
  }
  first <- turn()
  expect_true("interpret" %in% first$kernels)
  for (attempt in 1:5000) {
    later <- turn()
    if (!"interpret" %in% later$kernels) break
    Sys.sleep(0.005)
  }
  expect_identical(later, list(total = first$total, kernels = "reduce"))
})

test_on_devices("R can fork, unload and end during a compilation", devices = with_doubles, {
  skip_on_cran()
  env <- c(R_USER_CACHE_DIR = withr::local_tempdir(), GPUBASE_DEVICE = device)
  script <- withr::local_tempfile(lines = deparse(quote({
    start <- function() gpubase:::cpp_foresee_common_kernels(gpubase::gpu_device())
    start()
    cores <- if (.Platform$OS.type == "unix") 2 else 1
    in_child <- function(k) gpubase::gpu_sum(1:k, device = "cpu")
    cat(unlist(parallel::mclapply(2:3, in_child, mc.cores = cores)), "")
    unloadNamespace("gpubase")
    cat(sum(sin(gpubase::gpu_array(0)) + 1))
    start()
    gpubase:::cpp_forget_kernels(gpubase::gpu_device())
    start()
  })))
  run <- callr::rscript(script, env = c(env, callr::rcmd_safe_env()), show = FALSE, timeout = 300)
  expect_identical(run$stdout, "3 6 1")
})
