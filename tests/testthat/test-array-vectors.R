# An array is a vector to all of R.

# Unlike expect_as_in_r(), this is for functions that know nothing of gpubase.
expect_like_plain <- function(code, ...) {
  inputs <- list(...)
  for (call in as.list(substitute(code))[-1]) {
    testthat::expect_equal(
      all_to_host(eval(call, lapply(inputs, gpu_array), parent.frame())),
      eval(call, inputs, parent.frame()),
      label = deparse1(call)
    )
  }
}

test_on_devices("the language takes an array as it takes a vector", {
  expect_like_plain(v = c(2, -1, 3), m = named_matrix(c(4, 1, 2, 3), 2), r = as.raw(1:3), {
    c(typeof(v), typeof(v > 0), typeof(as.integer(v)), typeof(r), mode(v))
    c(is.atomic(v), is.double(v), is.numeric(v), is.matrix(m), isTRUE(v[1] > 0))
    c(0, v)
    max(0, v)
    sapply(1:2, function(k) v * k)
    if (v[1] > 0 && v[2] < 0) "yes"
    switch(v[1], "a", "b")
    (function(total = 0) {
      for (x in v) total <- total + x
      total
    })()
    stopifnot(v > -5)
    all.equal(v, c(2, -1, 3))
    letters[1:3][v > 0]
    `[<-`(matrix(0, 3, 2), , 1, v)
    seq_len(v[3])
    attr(m, "dim")
    lapply(m[, 1], identity)
    rawToChar(r)
    paste(v)
    object.size(v) > 24
  })
})

test_on_devices("functions without a device version give the plain vector's result", {
  expect_like_plain(v = c(2, -1, 3), m = named_matrix(c(4, 1, 2, 3), 2), {
    pt(v, 3) * v
    lm.fit(cbind(1, v), c(1, 2, 4))$coefficients
    complete.cases(v)
    median(v)
    apply(m, 1, max)
    matrix(v, 3, 2)
    svd(m)$d
    t.test(v)$p.value
    data.frame(v, w = v * 2, m[1, 1])
    as.data.frame(m)
    rank(v)
    order(v > 0)
    fft(v)[2:3] * v[1]
    sum(rev(fft(v)))
  })
  withr::local_pdf(NULL)
  v <- gpu_array(c(2, -1, 3))
  plot(v, v^2)
  expect_equal(par("usr")[3:4], extendrange(c(1, 9), f = 0.04))
})

test_on_devices("methods for matrices and numbers are found", {
  expect_like_plain(m = matrix(c(1, 1, 2, 2, 2, 4, 3, 3, 0), 3), v = c(3, 1, 3), {
    unique(m)
    duplicated(m)
    isSymmetric(m)
    summary(m)
    subset(m, m[, 1] > 1, 2:3)
    tail(m, 2)
    as.raster(v / 3)
    relist(v, list(a = 0, b = 1:2))
  })
})

test_on_devices("what a device method does not cover is computed by base R", {
  expect_as_in_r(v = c(2, -1, 3, 40), m = matrix(c(2, 1, 1, 3), 2), {
    mean(v, trim = 0.25)
    chol(m, pivot = TRUE)
    cor(v, v^2, method = "kendall")
    ifelse(v > 0, "up", "down")
    v == "2"
    v * 1i
    as.Date("2020-01-01") + v
    c(v, "a")
    c(v, list(1))
    cbind(v, "a")
    cbind(v, data.frame(k = 1:4))
    `[<-`(v, 2, value = "a")
    `[[<-`(v, 2, value = 1i)
    max(v, "a")
    pmin(v, "1")
    outer(v, 1:2, paste)
    sweep(data.frame(a = 1:2, b = 3:4), 2, m[1, ])
    solve(qr(diag(2) + 1), m)
    m %*% matrix(1i, 2)
    aperm(m, resize = FALSE)
    sum(v, na.rm = 1)
    colSums(m, na.rm = 1)
  })
})

test_on_devices("distance matrices, time series and tables keep their structure", {
  distances <- dist(USArrests[1:5, ])
  for (x in list(distances, Nile, EuStockMarkets, Titanic)) {
    expect_equal(to_host(gpu_array(x)), x)
  }
  expect_like_plain(d = distances, y = Nile, counts = table(mtcars$cyl), {
    as.matrix(d)
    hclust(d)$height
    window(y, 1900, 1902)
    as.data.frame(counts)
  })
})

test_that("the tests of class answer as they did, and see the class", {
  x <- gpu_array(matrix(1:4, 2), device = "cpu")
  expect_true(isS4(x) && methods::is(x, "gpu_array") && inherits(x, "gpu_array"))
  expect_true(inherits(x, "matrix") && "gpu_array" %in% class(x))
  expect_false(is.vector(x) || identical(x, matrix(1:4, 2)))
  expect_identical(methods::as(x, "matrix"), matrix(1:4, 2))
})

test_on_devices("a plain result that has the class is an array on the same device", {
  old <- gpu_device("cpu")
  withr::defer(gpu_device(old))
  x <- gpu_array(c(0, 1), device = device)
  expect_identical(cpp_array_device(pt(x, 3)), device)
  expect_equal(as.vector(pt(x, 3) + x), pt(0:1, 3) + 0:1)
})

test_on_devices("tibbles, data tables, ggplot2 and Matrix take arrays", {
  for (package in c("tibble", "data.table", "ggplot2", "Matrix")) skip_if_not_installed(package)
  sparse <- Matrix::Matrix(c(2, 0, 1, 3), 2, sparse = TRUE)
  expect_like_plain(v = c(2, -1, 3), m = matrix(c(4, 0, 2, 3), 2), {
    tibble::tibble(v, k = 1:3)[2:3, ]
    tibble::add_row(tibble::tibble(v), v = 7)
    vctrs::vec_c(1L, v, v > 0)
    format(tibble::tibble(v))[-(1:3)]
    as.list(data.table::setorder(data.table::data.table(v = v), v))
    data.table::frollmean(v, 2)
    ggplot2::layer_data(ggplot2::ggplot(NULL, ggplot2::aes(v, v^2)) + ggplot2::geom_point())$y
    methods::as(m, "CsparseMatrix")
    Matrix::Matrix(m)
    as.matrix(sparse + m)
    as.matrix(m %*% sparse)
    as.vector(Matrix::solve(sparse, m))
  })
})

test_on_devices("a warning about values names its operation", {
  x <- gpu_array(c(4, -1))
  expect_identical(
    capture_warnings(sum(exp(sqrt(x)) + log(x))),
    c("NaNs produced in `log()`.", "NaNs produced in `sqrt()`.")
  )
  expect_warning(sum(pnorm(x, sd = -1)), "in `pnorm()`", fixed = TRUE)
  expect_warning(sum(gpu_array(2e9L) * 2L), "integer overflow in `*`", fixed = TRUE)
})
