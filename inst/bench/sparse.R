# Sparse products, conjugate gradients and a sparse fit, beside Matrix and CuPy's times.
# usage: Rscript sparse.R FOLDER [DEVICE ...]
inputs <- source(system.file("bench", "sparse-inputs.R", package = "gpubase"))$value
bench <- source(system.file("bench", "measure.R", package = "gpubase"))$value
devices <- union(bench$devices, "cpu")

off_by <- function(actual, expected) {
  max(abs(actual - expected)) / max(abs(expected))
}

# Only the last column is fetched and checked, since a whole product has 4.6 GB.
products <- function(work, x) {
  compressed <- 12 * length(x@x) + 4 * length(x@p)
  last <- rnorm(ncol(x))
  expected <- as.vector(x %*% last)
  one <- function(a, columns, device) {
    b <- if (device == "Matrix") last else gpu_array(last, device = device)
    b <- b %*% t(seq_len(columns) / columns)
    operands <- 8 * columns * sum(dim(x))
    gpu_memory(device = if (device != "Matrix") device, empty = TRUE)
    run <- function() if (device == "Matrix") list(a %*% b) else a %*% b
    row <- bench$measure(work, c(dim(x), columns), device, run, function(product) {
      if (is.list(product)) product <- product[[1]]
      off_by(as.vector(product[, columns]), expected)
    }, compressed + operands)
    cbind(row, memory = if (device != "Matrix") memory_beside(device, run, operands) / compressed else NA)
  }
  do.call(rbind, lapply(c(devices, "Matrix"), function(device) {
    a <- if (device == "Matrix") x else gpu_sparse(x, device = device)
    rbind(one(a, 1, device), one(a, 64, device))
  }))
}

# The most bytes that the device holds during a call, apart from the dense operands.
memory_beside <- function(device, run, operands) {
  gc()
  gpu_memory(device, empty = TRUE)
  run()
  gpu_memory(device)[["peak"]] - operands
}

# A whole solve, divided by its iterations. The CPU takes a looser tolerance, to end sooner.
conjugate_gradients <- function(x) {
  b <- sin(seq_len(nrow(x))^2)
  do.call(rbind, lapply(devices, function(device) {
    a <- gpu_sparse(x, device = device)
    right <- gpu_array(b, device = device)
    tol <- if (device == "cpu") 1e-2 else 1e-3
    steps <- gpubase:::cpp_sparse_solve(a, right, 1, tol, 1e6)$steps
    row <- bench$measure("cg", dim(x), device, function() solve(a, right, tol = tol), function(found) {
      max(0, sqrt(sum((x %*% as.vector(found) - b)^2) / sum(b^2)) - tol)
    })
    cat("Conjugate gradients took", steps, "iterations on", device, "\n")
    cbind(transform(row, ms = signif(ms / steps, 4)), memory = NA)
  }))
}

# From glm()'s start, to the same stopping rule as glm().
newton_with_matrix <- function(x, y) {
  x <- cbind(1, x)
  eta <- qlogis((y + 0.5) / 2)
  deviance <- Inf
  repeat {
    chance <- plogis(eta)
    weights <- chance * (1 - chance)
    root <- chol(as.matrix(crossprod(x * sqrt(weights))))
    right <- as.vector(crossprod(x, weights * eta + y - chance))
    coefficients <- backsolve(root, backsolve(root, right, transpose = TRUE))
    eta <- as.vector(x %*% coefficients)
    before <- deviance
    deviance <- -2 * sum(plogis((2 * y - 1) * eta, log.p = TRUE))
    if (abs(before - deviance) < 1e-8 * deviance) break
  }
  coefficients
}

fits <- function(x, rows = nrow(x), columns = ncol(x)) {
  y <- rbinom(rows, 1, plogis(0.5 + as.vector(x %*% rnorm(columns, sd = 0.2))))
  expected <- NULL
  reference <- bench$measure("fit", dim(x), "Matrix", function() newton_with_matrix(x, y), function(found) {
    expected <<- found
    0
  })
  compressed <- 12 * length(x@x) + 4 * length(x@p)
  one <- function(work, design, device) {
    run <- function() gpu_logit_fit(design, y, device = device)
    row <- bench$measure(work, dim(x), device, run, function(fit) off_by(coef(fit), expected))
    cbind(row, memory = memory_beside(device, run, 8 * rows + 8 * (columns + 1)^2) / compressed)
  }
  do.call(rbind, c(list(cbind(reference, memory = NA)), lapply(devices, function(device) {
    rbind(one("fit from host", x, device), one("fit", gpu_sparse(x, device = device), device))
  })))
}

grid <- inputs$laplacian(3000)
design <- inputs$scattered(rep(20, 2e6), 2000)
table <- rbind(
  products("laplacian", grid), products("power law", inputs$power_law(1e6)),
  products("design", design), products("transposed design", t(design)),
  conjugate_gradients(grid), fits(design)
)
bench$write_table(transform(table, memory = round(memory, 2)), "sparse")
