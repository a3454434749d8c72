# Programs that follow a release's documents must keep working. fixtures/interface-0.2.0.txt has the
# usage sections of that release's help pages, and is never written again. What the other methods
# and device arrays can do is held by the tests of their behaviour.

released_function <- function(name) {
  parts <- strsplit(name, " for ", fixed = TRUE)[[1]]
  if (length(parts) == 1) {
    return(getExportedValue("gpubase", name))
  }
  utils::getS3method(parts[[1]], parts[[2]], envir = asNamespace("gpubase"))
}

# A default that lists choices may gain more of them.
is_same_default <- function(released, current) {
  is_choice <- is.call(released) && identical(released[[1]], quote(c)) && is.call(current)
  identical(released, if (is_choice) current[seq_along(released)] else current)
}

# An argument before `...` keeps its position, and every argument keeps its name and default.
lost_arguments <- function(released, current) {
  by_position <- seq_len(match("...", names(released), length(released)))
  has_moved <- !mapply(identical, names(released), names(current)[seq_along(released)])
  has_changed <- !names(released) %in% names(current) |
    !mapply(is_same_default, released, current[names(released)])
  names(released)[has_changed | has_moved & seq_along(released) %in% by_position &
    names(released) != "..."]
}

test_that("a lost, moved or changed argument is noticed, and a new one is not", {
  lost <- function(f) lost_arguments(alist(x = , a = 1, ... = , b = 2), as.list(formals(f)))
  expect_identical(lost(function(x, a = 1, new = 0, ..., newer = 0, b = 2) NULL), character())
  expect_identical(lost(function(x, a = 1, ...) NULL), "b")
  expect_identical(lost(function(x, a = 1, b = 2) NULL), "...")
  expect_identical(lost(function(a = 1, x, ..., b = 3) NULL), c("x", "a", "b"))
  choices <- function(type) lost_arguments(alist(type = c("a", "b")), list(type = substitute(type)))
  expect_identical(choices(type = c("a", "b", "c")), character())
  expect_identical(choices(type = c("b", "a")), "type")
  expect_identical(choices(type = "a"), "type")
})

for (line in readLines(test_path("fixtures", "interface-0.2.0.txt"))) {
  name <- sub(": \\(.*", "", line)
  test_that(paste("the released", name, "keeps its arguments"), {
    released <- formals(eval(str2lang(paste("function", sub("^.*?: ", "", line), "NULL"))))
    current <- formals(released_function(name))
    expect_length(if (length(released) > 0) lost_arguments(as.list(released), as.list(current)), 0)
  })
}

expect_result <- function(x, classes, elements = character()) {
  expect_true(all(inherits(x, classes, which = TRUE) > 0), label = toString(classes))
  expect_identical(setdiff(elements, names(x)), character())
}

test_that("maxima keep their classes, elements and settings", {
  fit <- gpu_glm(
    breaks ~ wool, poisson, warpbreaks,
    method = "glm.fit", epsilon = 1e-9, maxit = 40, trace = FALSE, precision = "double",
    device = "cpu"
  )
  reference <- glm(breaks ~ wool, poisson, warpbreaks)
  expect_result(fit, c("gpu_glm", "glm", "lm"), c(setdiff(names(reference), "offset"), "precision"))
  expect_result(
    gpu_glm(breaks ~ wool, gpu_negbin(), warpbreaks, device = "cpu"), "gpu_glm",
    c("theta", "SE.theta", "twologlik")
  )
  expect_result(
    gpu_glm_fit(
      mtcars$wt, mtcars$mpg,
      method = "mle", device = "cpu", precision = "auto", start = c(0, 0), control = list(),
      singular.ok = FALSE
    ),
    c("gpu_glm", "glm", "lm"), "coefficients"
  )
  expect_result(
    gpu_effects(fit), "data.frame",
    c("term", "contrast", "estimate", "std.error", "conf.low", "conf.high")
  )
  for (type in c("model", "HC0", "HC1", "HC2", "HC3", "bootstrap")) {
    expect_identical(dim(vcov(fit, type = type, replicates = 5)), c(2L, 2L))
  }
})

test_that("posteriors keep their classes, elements and settings", {
  fit <- suppressWarnings(gpu_glm(
    weight ~ Time + (1 | Diet), gaussian, ChickWeight,
    method = "nuts", device = "cpu", prior = gpu_prior(0, 50), prior_intercept = gpu_prior(0, 500),
    prior_only = FALSE, keep_levels = TRUE, chains = 2, warmup = 50, draws = 20, thin = 1,
    metric = "dense", seed = 1
  ))
  expect_result(fit, c("gpu_multilevel", "gpu_posterior"), c("algorithm", "precision", "sampler"))
  expect_identical(
    colnames(as.matrix(fit))[1:5],
    c("(Intercept)", "Time", "sigma", "sd_Diet__Intercept", "r_Diet[1,Intercept]")
  )
  expect_setequal(dimnames(fit$sampler)[[3]], c(
    "lp__", "accept_stat__", "stepsize__", "treedepth__", "n_leapfrog__", "divergent__", "energy__"
  ))
  expect_result(summary(fit), character(), "coefficients")
  predicted <- predict(fit, ChickWeight[1:2, ], interval = "credible", se.fit = TRUE)
  expect_named(predicted, c("fit", "se.fit"))
  expect_identical(colnames(predicted$fit), c("fit", "lwr", "upr"))
})

test_that("other results keep their classes and elements", {
  shared <- c("coefficients", "call", "terms", "formula", "model", "xlevels", "device")
  mle <- gpu_logit_fit(
    am ~ wt, mtcars,
    method = "mle", start = c(0, 0), device = "cpu", control = list(maxit = 30), epsilon = 1e-9,
    maxit = 40, trace = FALSE
  )
  expect_result(mle, c("gpu_logit_mle", "gpu_logit_fit", "glm", "lm"), c(
    shared, "rank", "deviance", "null.deviance", "df.residual", "df.null", "iter", "converged",
    "diverging", "control", "covariance_root"
  ))
  expect_result(summary(mle), c("summary.gpu_logit_mle", "summary.glm"), "coefficients")
  nuts <- gpu_logit_fit(
    am ~ wt, mtcars,
    method = "nuts", device = "cpu", prior = gpu_prior(0, 2), prior_intercept = gpu_prior(0, 2, 7),
    chains = 2, warmup = 500, draws = 1000, adapt_delta = 0.9, max_treedepth = 8, seed = 1
  )
  expect_result(
    nuts, c("gpu_logit_nuts", "gpu_logit_fit"), c(shared, "draws", "sampler", "convergence")
  )
  expect_result(summary(nuts), "summary.gpu_logit_nuts", "coefficients")
  expect_result(gpu_prior(0, 1), "gpu_prior")
  expect_result(gpu_sitrep(), "gpu_sitrep", c("devices", "findings"))
  expect_result(gpu_memory("cpu"), "numeric", c("in_use", "cached", "peak", "limit"))
  expect_result(
    gpu_devices(), "data.frame",
    c("id", "backend", "name", "kind", "memory", "double", "unified", "default")
  )
  expect_result(
    gpu_profile(gpu_sum(1, device = "cpu")), c("gpu_profile", "data.frame"),
    c("device", "kind", "name", "start", "duration", "bytes", "stream")
  )
  expect_result(
    gpu_benchmark("cpu", 0.001, "sum"), "data.frame",
    c("work", "size", "device", "data", "ms", "speedup", "error")
  )
  expect_s4_class(gpu_array(1, device = "cpu"), "gpu_array")
  expect_true(all(c(".__C__gpu_array", ".__C__gpu_sparse") %in% getNamespaceExports("gpubase")))
})

test_that("conditions keep their classes", {
  classes_of <- function(code) class(tryCatch(code, condition = identity))
  on_cpu <- function(...) gpu_logit_fit(..., device = "cpu")
  errors <- list(
    input = classes_of(gpu_sum("a")), device = classes_of(gpu_device("absent")),
    memory = classes_of(gpu_eval(gpu_runif(2^50, device = "cpu")))
  )
  warnings <- list(
    input = classes_of(gpu_array(1:3, device = "cpu") + 1:2),
    separation = classes_of(on_cpu(1:4, c(0, 0, 1, 1))),
    convergence = classes_of(on_cpu(am ~ wt, mtcars, maxit = 2)),
    divergence = classes_of(
      on_cpu(1:4, c(0, 0, 1, 1), method = "nuts", prior = gpu_prior(0, 1000), seed = 1)
    )
  )
  for (type in c("error", "warning")) {
    seen <- list(error = errors, warning = warnings)[[type]]
    for (kind in names(seen)) {
      wanted <- c(paste0("gpubase_", kind, "_", type), paste0("gpubase_", type), type)
      expect_identical(setdiff(wanted, seen[[kind]]), character())
    }
  }
})

test_kernels("a kernel and its compiler's errors keep their classes", {
  expect_s3_class(gpu_kernel("__kernel void k(__global float* x) {}"), c("gpu_kernel", "function"))
  expect_error(gpu_kernel("__kernel void k() { nonsense }"), class = "gpubase_compile_error")
})

test_that("the options keep their meanings", {
  withr::local_options(gpubase.memory_limit = 1e9, gpubase.progress = TRUE)
  expect_identical(gpu_memory("cpu")[["limit"]], 1e9)
  expect_true(wants_progress(Inf))
  withr::local_options(gpubase.copy_limit = 8)
  expect_message(nchar(gpu_eval(gpu_runif(9, device = "cpu"))), class = "gpubase_copy_message")
  withr::local_options(gpubase.progress = FALSE, gpubase.threads = 0)
  expect_false(wants_progress(Inf))
  expect_input_error(gpu_sum(1, device = "cpu"), "gpubase.threads")
})

test_on_devices("a seed keeps its random numbers", {
  drawn <- function(draw, type) as.vector(withr::with_seed(1, draw(3, type = type)))
  expect_identical(
    drawn(gpu_runif, "double"), c(0x1.f1210a1512832p-2, 0x1.f86c640a3266cp-3, 0x1.77266d7b0e5bbp-1)
  )
  expect_identical(drawn(gpu_runif, "float"), c(0x1.f1210cp-2, 0x1.f86c68p-3, 0x1.77266ep-1))
  normals <- c(0x1.010f13e99ee2cp+0, -0x1.adfd61debd2e3p-1, 0x1.19762b5cabd71p+0)
  expect_relative(drawn(gpu_rnorm, "double"), normals, 1e-15)
  expect_relative(drawn(gpu_rnorm, "float"), normals, 1e-6)
})
