# Sparse products, conjugate gradients and a sparse fit, beside Matrix and CuPy's times.
# usage: Rscript sparse.R FOLDER [DEVICE ...]
inputs <- source(system.file("bench", "sparse-inputs.R", package = "gpubase"))$value
bench <- source(system.file("bench", "measure.R", package = "gpubase"))$value
devices <- union(bench$devices, "cpu")

compressed_bytes <- function(x) {
  12 * length(x@x) + 4 * length(x@p)
}

# `memory` is the most that the device holds during a call, less the dense operands, over the
# compressed matrix's bytes.
measure <- function(work, x, columns, device, run, error, operands = NA, bytes = NA) {
  row <- bench$measure(work, c(dim(x), columns), device, run, error, bytes)
  row$memory <- NA
  if (device != "Matrix" && !is.na(operands)) {
    gc()
    gpu_memory(device, empty = TRUE)
    run()
    row$memory <- round((gpu_memory(device)[["peak"]] - operands) / compressed_bytes(x), 2)
  }
  message(paste(row, collapse = " | "))
  row
}

# Only the last column is fetched and checked, since a whole product has 4.6 GB.
products <- function(work, x, devices) {
  last <- rnorm(ncol(x))
  expected <- as.vector(x %*% last)
  one <- function(a, columns, device) {
    b <- if (device == "Matrix") last else gpu_array(last, device = device)
    b <- b %*% t(seq_len(columns) / columns)
    run <- if (device == "Matrix") function() (a %*% b)@x else function() a %*% b
    error <- function(product) {
      found <- as.vector(product[(columns - 1) * nrow(x) + seq_len(nrow(x))])
      max(abs(found - expected)) / max(abs(expected))
    }
    operands <- 8 * columns * sum(dim(x))
    measure(work, x, columns, device, run, error, operands, compressed_bytes(x) + operands)
  }
  do.call(rbind, lapply(devices, function(device) {
    a <- if (device == "Matrix") x else gpu_sparse(x, device = device)
    rbind(one(a, 1, device), one(a, 64, device))
  }))
}

# A whole solve, divided by its iterations.
conjugate_gradients <- function(x, tol = 0.01) {
  b <- sin(seq_len(nrow(x))^2)
  do.call(rbind, lapply(devices, function(device) {
    a <- gpu_sparse(x, device = device)
    right <- gpu_array(b, device = device)
    steps <- gpubase:::cpp_sparse_solve(a, right, 1, tol, 1e6)$steps
    excess <- function(found) max(0, sqrt(sum((x %*% as.vector(found) - b)^2) / sum(b^2)) - tol)
    row <- measure("cg", x, NULL, device, function() solve(a, right, tol = tol), excess)
    message(steps, " iterations")
    row$ms <- signif(row$ms / steps, 4)
    row
  }))
}

newton_step <- function(x, y, coefficients) {
  chance <- plogis(as.vector(x %*% coefficients))
  weighted <- x
  weighted@x <- x@x * sqrt(chance * (1 - chance))[x@i + 1L]
  root <- chol(as.matrix(crossprod(weighted)))
  backsolve(root, backsolve(root, as.vector(crossprod(x, y - chance)), transpose = TRUE))
}

# Matrix takes one step of the five or six, from our estimate, and so gives the exact one.
fits <- function(x) {
  y <- rbinom(nrow(x), 1, plogis(0.5 + as.vector(x %*% rnorm(ncol(x), sd = 0.2))))
  first <- gpu_logit_fit(x, y, device = devices[[1]])
  message(first$iter, " iterations")
  with_ones <- cbind(1, x)
  seconds <- system.time(exact <- coef(first) + newton_step(with_ones, y, coef(first)))[[3]]
  one <- function(work, design, device) {
    measure(
      work, x, NULL, device, function() gpu_logit_fit(design, y, device = device),
      function(fit) max(abs(coef(fit) - exact)), 8 * nrow(x) + 8 * (ncol(x) + 1)^2
    )
  }
  table <- do.call(rbind, lapply(devices, function(device) {
    rbind(one("fit from host", x, device), one("fit", gpu_sparse(x, device = device), device))
  }))
  step <- list("one Newton step", table$size[[1]], "Matrix", 1000 * seconds, NA, 0, NA)
  rbind(table, step)
}

grid <- inputs$laplacian(3000)
design <- inputs$scattered(rep(20, 2e6), 2000)
bench$write_table(rbind(
  products("laplacian", grid, c(devices, "Matrix")),
  products("power law", inputs$power_law(1e6), c(devices, "Matrix")),
  products("design", design, bench$devices),
  products("transposed design", t(design), bench$devices),
  conjugate_gradients(grid), fits(design)
), "sparse")
