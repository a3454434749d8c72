# Both samplers in mixed precision beside doubles, and NUTS's pass over 25,000,000 rows.
# usage: Rscript mixed.R FOLDER [DEVICE ...]
library(gpubase)
source(system.file("bench", "posterior-job.R", package = "gpubase"))
folder <- commandArgs(TRUE)[[1]]
devices <- commandArgs(TRUE)[-1]
if (length(devices) == 0) devices <- c("cuda:0", "opencl:0", "cpu")

# nolint start: object_usage_linter.
measure <- function(data, cases, count, ...) {
  maximum <- gpu_logit_fit(y ~ ., data, device = devices[[1]])
  scores <- Map(cases$device, cases$method, cases$precision, f = function(device, ...) {
    later_call(if (device == "cpu") 1 else count, function() sample_job(data, device, ...))
  }, MoreArgs = list(...))
  table <- do.call(rbind, Map(score, cases$method, scores, list(maximum)))
  cbind(cases[c("device", "precision")], table)
}
# nolint end

cases_of <- function(method, device) {
  expand.grid(precision = c("double", "mixed"), method, device, stringsAsFactors = FALSE) |>
    setNames(c("precision", "method", "device"))
}

# The greatest error in a difference of the log posterior, over 200 points of its distribution.
anchored_error <- function(data, device) {
  core <- asNamespace("gpubase")
  model <- core$formula_model(model.frame(y ~ ., data, na.action = na.pass), NULL)
  demands <- core$fit_demands(list(precision = "mixed"))
  core$with_data(model, device, demands = demands, function(rows) {
    target <- core$posterior_target(rows, NULL, core$resolve_priors(rows, NULL, list()))
    normal <- core$normal_approximation(target, rows, NULL)
    points <- normal$centre + normal$root %*% matrix(rnorm(21 * 200), 21)
    exact <- core$cpp_log_posterior(target, points)
    target$anchor <- core$anchor_at(normal$centre, target)
    errors <- core$cpp_log_posterior(target, points) - exact
    stopifnot(core$cpp_anchor_did_most(target$anchor))
    signif(diff(range(errors)), 1)
  })
}

data <- make_job(250000)
table <- measure(data, cases_of(c("bayes", "nuts"), devices), 3)
table$error <- ifelse(table$precision == "mixed", anchored_error(data, devices[[1]]), NA)
if (devices[[1]] != "cpu") {
  options(gpubase.copy_limit = Inf)
  data <- make_job(25e6, function(rows) as.vector(gpu_rnorm(rows, device = "cpu")))
  large <- suppressWarnings(
    measure(data, cases_of("nuts", setdiff(devices, "cpu")), 1, warmup = 100, draws = 200)
  )
  large$error <- ifelse(large$precision == "mixed", anchored_error(data, devices[[1]]), NA)
  table <- rbind(table, large)
}
table$pass_us <- signif(1e6 * table$sampling_seconds / table$passes, 3)
table$pass_us[table$run != "nuts"] <- NA
write.csv(table, file.path(folder, "mixed.csv"), row.names = FALSE)
print(table, row.names = FALSE, width = 150)
stopifnot(table$shift < 0.3, is.na(table$error) | table$error < 1e-4)
