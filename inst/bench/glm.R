# A generalized linear model and its analysis, from a data frame.
# usage: Rscript glm.R FOLDER [DEVICE ...]    GPUBASE_BENCH_ROWS lists other numbers of rows.
library(gpubase)
folder <- commandArgs(TRUE)[[1]]
devices <- commandArgs(TRUE)[-1]
if (length(devices) == 0) devices <- c("cuda:0", "opencl:0")
sizes <- scan(text = Sys.getenv("GPUBASE_BENCH_ROWS", "2e6 2e7"), quiet = TRUE)
job <- source(system.file("bench", "glm-job.R", package = "gpubase"))$value

# Each step gives a result that is checked below.
steps <- list(
  fit = function(fit, data) coef(fit()),
  fitted = function(fit, data) fitted(fit),
  predict = function(fit, data) predict(fit, data, se.fit = TRUE)$se.fit,
  hatvalues = function(fit, data) hatvalues(fit),
  drop1 = function(fit, data) drop1(fit)$Deviance,
  confint = function(fit, data) confint(fit),
  hc3 = function(fit, data) diag(vcov(fit, type = "HC3")),
  clustered = function(fit, data) diag(vcov(fit, cluster = ~firm)),
  effects = function(fit, data) gpu_effects(fit)$std.error,
  bootstrap = function(fit, data) diag(vcov(fit, type = "bootstrap", replicates = 200))
)

# The mean of three runs after one more, each on a new fit, since a fit keeps what it has
# computed. Larger data get one run, and also the most by which R's memory grew.
time_step <- function(name, make_fit, data) {
  is_large <- nrow(data) > 2e6
  seconds <- numeric(if (is_large) 1 else 4)
  for (run in seq_along(seconds)) {
    fit <- if (name == "fit") make_fit else make_fit()
    before <- if (is_large) gc(reset = TRUE)["Vcells", "used"] else NA
    start <- Sys.time()
    result <- steps[[name]](fit, data)
    seconds[[run]] <- as.double(Sys.time() - start, units = "secs")
  }
  grown <- if (is_large) 8 * (gc()["Vcells", "max used"] - before) / nrow(data) else NA
  list(seconds = mean(utils::tail(seconds, 3)), result = result, bytes = round(grown))
}

# What base R makes of the fit's coefficients, for the steps that need no further fit.
reference_values <- function(fit, data) {
  x <- model.matrix(formula(fit), data)
  family <- fit$family
  eta <- drop(x %*% coef(fit))
  mean <- family$linkinv(eta)
  weights <- family$mu.eta(eta)^2 / family$variance(mean)
  scores <- x * (weights * (model.response(fit$model) - mean) / family$mu.eta(eta))
  bread <- solve(crossprod(x * sqrt(weights)))
  variances <- rowSums(x %*% bread * x)
  sandwich <- function(scores) diag(bread %*% crossprod(scores) %*% bread)
  list(
    fit = coef(fit) + drop(bread %*% colSums(scores)), fitted = mean,
    predict = sqrt(fit$dispersion * variances), hatvalues = weights * variances,
    hc3 = sandwich(scores / (1 - weights * variances)),
    clustered = sandwich(rowsum(scores, data$firm)) / (1 - 1 / length(unique(data$firm)))
  )
}

measure_family <- function(name, data) {
  fit_on <- function(device) gpu_glm(job$formula(name), job$families[[name]], data, device = device)
  is_checked <- nrow(data) <= 2e6
  if (is_checked) {
    on_cpu <- fit_on("cpu")
    expected <- reference_values(on_cpu, data)
    for (step in c("drop1", "confint", "effects")) expected[[step]] <- steps[[step]](on_cpu, data)
    expected$bootstrap <- diag(vcov(on_cpu, type = "HC0"))
  }
  if (!is_checked) devices <- devices[[1]]
  do.call(rbind, Map(rep(devices, each = length(steps)), names(steps), f = function(device, step) {
    timed <- time_step(step, function() fit_on(device), data)
    error <- if (is_checked) max(abs(timed$result - expected[[step]])) / max(abs(expected[[step]]))
    data.frame(
      rows = nrow(data), family = name, device, step, seconds = signif(timed$seconds, 3),
      host_bytes_per_row = timed$bytes, error = signif(c(error, NA)[[1]], 1)
    )
  }))
}

table <- do.call(rbind, lapply(sizes, function(rows) {
  families <- if (rows <= 2e6) names(job$families) else "logit"
  do.call(rbind, lapply(families, measure_family, job$data(rows)))
}))
write.csv(table, file.path(folder, "glm.csv"), row.names = FALSE)
print(ftable(xtabs(seconds ~ rows + step + device + family, table), row.vars = 1:2))
stopifnot(is.na(table$error) | table$error < ifelse(table$step == "bootstrap", 0.5, 1e-6))
