random_matrix <- function(rows, columns) {
  matrix(rnorm(rows * columns), rows, columns)
}

# Small whole numbers multiply without rounding, also in float.
whole_matrix <- function(rows, columns) {
  matrix(as.double(sample(-3:3, rows * columns, TRUE)), rows, columns)
}

expect_exact_product <- function(m, k, n, type = "double", trans_a = FALSE, trans_b = FALSE) {
  a <- whole_matrix(m, k)
  b <- whole_matrix(k, n)
  product <- gpu_gemm(
    if (trans_a) t(a) else a, if (trans_b) t(b) else b,
    trans_a = trans_a, trans_b = trans_b, type = type
  )
  testthat::expect_true(identical(product, a %*% b), label = paste(m, k, n, type, trans_a, trans_b))
}

test_on_devices("small products have their known values", {
  expect_identical(gpu_gemm(matrix(1:6, 3), 1:2), matrix(c(9, 12, 15)))
  expect_identical(gpu_gemm(0:999, 1000:1), matrix(166666500))
  expect_identical(gpu_gemm(diag(2) > 0, c(TRUE, FALSE)), matrix(c(1, 0)))
  expect_identical(gpu_gemm(matrix(0, 0, 2), matrix(1, 2, 3)), matrix(0, 0, 3))
  expect_identical(gpu_gemm(matrix(0, 2, 0), matrix(1, 0, 3)), matrix(0, 2, 3))
  expect_identical(gpu_gemm(matrix(0, 1, 0), matrix(1, 0, 2), c = t(1:2)), t(c(1, 2)))
})

test_on_devices("every mix of awkward extents is exact", {
  sides <- expand.grid(m = c(1, 17, 1025), k = c(1, 17, 1025), n = c(1, 17, 1025))
  for (i in seq_len(nrow(sides))) do.call(expect_exact_product, sides[i, ])
  expect_exact_product(3, 100003, 2, trans_a = TRUE)
  expect_exact_product(70, 30011, 70, trans_a = TRUE)
  expect_exact_product(1025, 17, 1025, "float")
  expect_exact_product(1025, 17, 1, "float")
})

test_on_devices("a tall matrix or its transpose times a vector is exact, on either side", {
  for (sides in list(c(256, 1), c(1031, 6), c(8209, 513), c(300007, 3))) {
    type <- if (sides[[2]] == 6) "float" else "double"
    expect_exact_product(sides[[1]], sides[[2]], 1, type)
    expect_exact_product(sides[[2]], sides[[1]], 1, type, trans_a = TRUE)
    expect_exact_product(1, sides[[1]], sides[[2]], type)
    expect_exact_product(1, sides[[2]], sides[[1]], type, trans_b = TRUE)
  }
})

test_on_devices("transposes are exact on whole and partial tiles", {
  for (trans_a in c(FALSE, TRUE)) {
    for (trans_b in c(FALSE, TRUE)) {
      expect_exact_product(3, 2, 3, "double", trans_a, trans_b)
      expect_exact_product(100, 110, 60, "float", trans_a, trans_b)
      expect_exact_product(384, 77, 300, "double", trans_a, trans_b)
    }
  }
})

test_on_devices("random products are as accurate as their type allows", {
  for (round in 1:6) {
    sides <- sample(400, 3)
    a <- random_matrix(sides[[1]], sides[[2]])
    b <- random_matrix(sides[[2]], sides[[3]])
    addend <- random_matrix(sides[[1]], sides[[3]])
    bound <- abs(a) %*% abs(b) + abs(addend)
    expected <- 1.5 * a %*% b - 0.3 * addend
    expect_within(gpu_gemm(a, b, addend, 1.5, -0.3), expected, 1e-14 * bound)
    if (round == 1) {
      expect_within(gpu_gemm(a, b, addend, 1.5, -0.3, type = "float"), expected, 4e-6 * bound)
    }
  }
})

test_on_devices("the scaling and the sum round as R's own do", {
  a <- whole_matrix(50, 5)
  addend <- random_matrix(50, 50)
  expect_identical(gpu_gemm(a, t(a), addend, pi, exp(1)), pi * a %*% t(a) + exp(1) * addend)
})

test_on_devices("NA and Inf spread as in %*%", {
  for (side in c(5, 200)) {
    for (special in c(NA, NaN, Inf)) {
      a <- replace(whole_matrix(side, side), 2, special)
      b <- replace(whole_matrix(side, side), 1, 0)
      expect_same(gpu_gemm(a, b), a %*% b)
      expect_same(gpu_gemm(b, a), b %*% a)
      expect_identical(is.na(gpu_gemm(a, b, type = "float")), is.na(a %*% b))
    }
  }
  expect_same(gpu_gemm(c(1L, NA), t(1:2)), c(1L, NA) %*% t(1:2))
  addend <- matrix(c(NA, 1, 2, 3), 2)
  expect_same(gpu_gemm(diag(2), diag(2), addend, beta = 0), diag(2) + 0 * addend)
  expect_same(gpu_gemm(addend, diag(2), alpha = 0), 0 * (addend %*% diag(2)))
})

test_on_devices("vectors and dimnames are treated as by %*%", {
  named <- function(rows, columns) {
    labels <- list(down = letters[seq_len(rows)], across = LETTERS[seq_len(columns)])
    matrix(seq_len(rows * columns), rows, dimnames = labels)
  }
  operands <- list(
    2, c(a = 1, b = 2), 1:3, numeric(), array(1:2, 2, list(k = c("p", "q"))),
    array(1:3, c(1, 3, 1)),
    named(1, 1), named(1, 2), named(2, 1), named(2, 3), named(3, 2), matrix(1:4, 2),
    matrix(1:4, 2, dimnames = list(c("r", "s"), NULL))
  )
  for (a in operands) {
    for (b in operands) {
      # Older versions of R do not take a vector for a column before a single number.
      is_scaled <- identical(b, 2) && length(dim(a)) != 2 && length(a) != 1
      column <- if (is_scaled) matrix(
        a, dimnames = if (length(dim(a)) == 1) c(dimnames(a), list(NULL))
      )
      expected <- tryCatch((column %||% a) %*% b, error = function(error) NULL)
      if (is.null(expected)) {
        expect_input_error(gpu_gemm(a, b), "non-conformable")
      } else {
        if (all(lengths(dimnames(expected)) == 0)) dimnames(expected) <- NULL
        expect_identical(gpu_gemm(a, b), expected)
      }
    }
  }
  expect_identical(gpu_gemm(named(2, 3), named(2, 3), trans_a = TRUE), crossprod(named(2, 3)))
  expect_identical(gpu_gemm(1:2, c(a = 1, b = 2), trans_b = TRUE), 1:2 %*% t(c(a = 1, b = 2)))
  expect_identical(gpu_gemm(diag(2), diag(2), named(2, 2)), diag(2) + named(2, 2))
})

test_on_devices("device arrays give a device array, and the inputs stay as they were", {
  a <- whole_matrix(4, 4)
  addend <- gpu_array(a)
  product <- gpu_gemm(a, a, addend)
  expect_s4_class(product, "gpu_array")
  expect_identical(as.matrix(product), a %*% a + a)
  expect_identical(as.matrix(addend), a)
  floats <- gpu_array(a, "float")
  expect_identical(element_type(gpu_gemm(floats, floats)), "float")
  expect_identical(element_type(gpu_gemm(floats, 1:4)), "float")
  expect_identical(element_type(gpu_gemm(floats, a)), "double")
  expect_identical(as.matrix(gpu_gemm(floats, addend, type = "float")), a %*% a)
})

test_that("products are right without a vendor's library or a tuned BLAS", {
  a <- whole_matrix(1601, 300)
  b <- whole_matrix(300, 1500)
  products <- in_new_r(function(a, b, devices) {
    lapply(devices, function(device) {
      list(
        gpu_gemm(a, b, device = device), gpu_gemm(a, b, type = "float", device = device),
        gpu_gemm(t(a), t(b), trans_a = TRUE, trans_b = TRUE, device = device)
      )
    })
  }, a, b, test_devices(), env = c(GPUBASE_CUBLAS_LIBRARY = "absent", GPUBASE_BLAS = "off"))
  for (product in unlist(products, recursive = FALSE)) expect_true(identical(product, a %*% b))
})

test_that("bad input to gpu_gemm() names the argument", {
  expect_input_error(gpu_gemm(matrix("a"), 1), "`a`")
  expect_input_error(gpu_gemm(1, data.frame(b = 1)), "`b`")
  expect_input_error(gpu_gemm(1), "`b` is missing")
  expect_input_error(gpu_gemm(diag(2), diag(3)), "`a` (2 x 2) and `b` (3 x 3)")
  expect_input_error(gpu_gemm(diag(2), diag(2), 1:4), "`c` must have the shape of the product")
  expect_input_error(gpu_gemm(diag(2), diag(2), diag(3), beta = 0), "`c`")
  expect_input_error(gpu_gemm(1, 1, beta = 2), "`beta`")
  expect_input_error(gpu_gemm(1, 1, alpha = 1:2), "`alpha`")
  expect_input_error(gpu_gemm(1, 1, trans_a = "T"), "`trans_a`")
  expect_input_error(gpu_gemm(1, array(1, c(1, 1, 1)), trans_b = TRUE), "`b`")
  expect_input_error(gpu_gemm(1, 1, type = "integer"), "`type`")
})

test_on_devices("a product too large for memory is a memory error", {
  expect_error(gpu_gemm(numeric(5e6), t(numeric(5e6))), class = "gpubase_memory_error")
})

test_that("the CPU's own product is exact in every shape and instruction set, on any threads", {
  for (set in c("baseline", "avx2", "widest")) {
    seen <- in_new_r(env = c(GPUBASE_BLAS = "off", GPUBASE_SIMD = set), function() {
      gpu_device("cpu")
      set.seed(1)
      shapes <- list(
        c(1, 1, 1), c(1, 70001, 1), c(2100, 37, 1), c(1, 37, 2100), c(7, 9001, 1), c(1, 9001, 7),
        c(3, 3, 3), c(49, 257, 9), c(13, 20011, 11), c(799, 30, 203), c(131, 2300, 133)
      )
      is_exact <- function(shape, type, trans_a, trans_b) {
        a <- matrix(sample(-3:3, shape[[1]] * shape[[2]], TRUE), shape[[1]])
        b <- matrix(sample(-3:3, shape[[2]] * shape[[3]], TRUE), shape[[2]])
        given <- list(if (trans_a) t(a) else a, if (trans_b) t(b) else b)
        product <- gpu_gemm(
          given[[1]], given[[2]], trans_a = trans_a, trans_b = trans_b, type = type
        )
        square <- if (trans_a) crossprod(gpu_array(t(a), type)) else tcrossprod(gpu_array(a, type))
        all(product == a %*% b) && all(as.matrix(square) == base::tcrossprod(a))
      }
      cases <- expand.grid(
        shapes, c("double", "float"), c(FALSE, TRUE), c(FALSE, TRUE), stringsAsFactors = FALSE
      )
      x <- matrix(rnorm(3e5), 600)
      on_threads <- function(threads) {
        options(gpubase.threads = threads)
        list(gpu_gemm(x, x, trans_b = TRUE), gpu_gemm(matrix(x, 5), matrix(x, ncol = 5)))
      }
      list(
        wrong = which(!do.call(mapply, c(is_exact, unname(cases)))),
        is_repeated = identical(on_threads(1), on_threads(2)),
        products = with(gpu_sitrep()$findings, detail[component == "CPU products"])
      )
    })
    expect_identical(
      seen, list(wrong = integer(), is_repeated = TRUE, products = "gpubase's own, on threads")
    )
  }
})

cuda_devices <- grep("^cuda", test_devices(), value = TRUE)

test_on_devices("emulated doubles give the product of doubles", devices = cuda_devices, {
  local_rates(device, emulated_doubles = TRUE)
  a <- matrix(rnorm(1100 * 600) * 10^runif(1100 * 600, -3, 3), 1100)
  b <- matrix(rnorm(600 * 520) * 10^rep(runif(520, -100, 100), each = 600), 600)
  profile <- gpu_profile(product <- gpu_gemm(a, b))
  skip_if_not("multiply_emulated" %in% profile$name, "this cuBLAS has no emulated doubles")
  expect_lt(max(abs(product - a %*% b) / (abs(a) %*% abs(b))), 1e-14)
  expect_identical(gpu_gemm(a, b), product)
  expect_equal(as.matrix(tcrossprod(gpu_array(a))), tcrossprod(a), tolerance = 1e-14)
  a[cbind(1:4, 1:4)] <- c(NA, NaN, Inf, -Inf)
  expect_equal(gpu_gemm(a, b), a %*% b, tolerance = 1e-13)
  expect_identical(is.nan(gpu_gemm(a, b)), is.nan(a %*% b))
})
