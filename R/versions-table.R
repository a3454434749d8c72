# The functions of base R and stats that cannot dispatch, and that gpu_accelerate() replaces.
#
# A row is code in terms of the function's own arguments. It runs in front of the function's own
# body, and gives the device's result, or NULL to let that body run. A row of names is for a
# function whose own body is enough, once it sees our versions of those. An empty row is for a
# primitive that dispatches on its first argument only.
device_versions <- c( # nolint: cyclocomp_linter. It is a table.
  alist(
    order = array_order(list(...), na.last, decreasing, method),
    rank = if (inherits(x, "gpu_array")) {
      array_rank(x, na.last, ties.method) %||% by_base_r(rank, x, na.last, ties.method)
    },
    match = if (has_array(x, table)) array_match(x, table, nomatch, incomparables),
    findInterval = if (has_array(x, vec)) {
      array_find_interval(x, vec, rightmost.closed, all.inside, left.open)
    },
    rle = if (inherits(x, "gpu_array")) array_rle(x) %||% by_base_r(rle, x),
    factor = if (has_array(x)) {
      array_factor(x, c(
        if (!missing(levels)) list(levels = levels), if (!missing(labels)) list(labels = labels),
        list(exclude = exclude, ordered = ordered)
      ))
    },
    as.factor = if (has_array(x)) array_factor(x),
    tabulate = array_tabulate(bin, if (!missing(nbins)) nbins),
    table = if (missing(exclude) && deparse.level != 2 && !is.null(first_resident(list(...)))) {
      array_table(
        list(...), useNA,
        if (missing(dnn)) argument_labels(substitute(list(...)), deparse.level) else dnn
      )
    },
    tapply = if (isTRUE(simplify) && !is.null(first_resident(c(list(X), as_keys(INDEX))))) {
      .found <- array_tapply(X, INDEX, function_named(FUN, parent.frame()), list(...), default)
      if (is.null(.found)) X <- to_host(X) # nolint: object_name_linter.
      .found
    },
    rowsum = if (!is.object(x) && is_numbers(x) && !is.null(first_resident(list(group)))) {
      rowsum(beside(x, first_resident(list(group))), group, reorder, ...)
    },
    ave = if (has_array(x)) array_ave(x, list(...), FUN),
    apply = if (has_array(X) && isTRUE(simplify)) {
      array_apply(X, MARGIN, function_named(FUN, parent.frame()), list(...))
    },
    marginSums = if (is_gpu_array(x)) array_margin_sums(x, margin),
    matrix = if (is_gpu_array(data)) {
      array_matrix(data, if (!missing(nrow)) nrow, if (!missing(ncol)) ncol, byrow, dimnames)
    },
    array = if (is_gpu_array(data)) array_array(data, dim, dimnames),
    as.matrix = if (is_dist_array(x)) {
      distance_matrix(x)
    },
    simplify2array = if (isFALSE(higher) && is.list(x)) array_simplified(x),
    complete.cases = array_complete_cases(list(...)),
    mahalanobis = if (has_array(x, center, cov)) {
      array_mahalanobis(x, center, cov, inverted, ...) %||%
        by_base_r(mahalanobis, x, center, cov, inverted, ...)
    },
    cov.wt = if (has_array(x, if (!missing(wt)) wt)) {
      array_cov_wt(x, if (!missing(wt)) wt, cor, center, method)
    },
    qr.coef = array_qr_coef(qr, y),
    qr.qy = array_qr_multiply(qr, y, FALSE),
    qr.qty = array_qr_multiply(qr, y, TRUE),
    qr.resid = array_qr_project(qr, y, qr$rank, TRUE),
    qr.fitted = array_qr_project(qr, y, k, FALSE),
    qr.Q = if (missing(Dvec)) array_qr_q(qr, complete),
    qr.R = array_qr_r(qr, complete),
    qr.X = if (isFALSE(complete) && missing(ncol)) array_qr_x(qr),
    qr.solve = array_qr_solve(a, if (!missing(b)) b, tol),
    lm.fit = if (has_array(x, y) && identical(method, "qr") && ...length() == 0) {
      array_lm_fit(x, y, offset, tol, singular.ok)
    },
    lm.wfit = if (has_array(x, y, w) && identical(method, "qr") && ...length() == 0) {
      array_lm_wfit(x, y, w, offset, tol, singular.ok)
    },
    svd = if (has_array(x)) array_svd(x, if (!missing(nu)) nu, if (!missing(nv)) nv),
    eigen = if (has_array(x)) array_eigen(x, if (!missing(symmetric)) symmetric, only.values),
    fft = array_fft(z, inverse),
    mvfft = array_mvfft(z, inverse),
    convolve = if (inherits(x, "gpu_array") || inherits(y, "gpu_array")) {
      array_convolve(x, y, conj, type) %||% by_base_r(convolve, x, y, conj, type)
    },
    complex = if (missing(length.out) && missing(modulus) && missing(argument)) {
      array_complex(real, imaginary, FALSE)
    } else if (missing(length.out) && missing(real) && missing(imaginary)) {
      array_complex(modulus, argument, TRUE)
    },
    identical = if (is.function(x) && is.function(y)) {
      x <- stood_in_for(x)
      y <- stood_in_for(y)
      NULL
    },
    atan2 = if (has_array(y, x) && are_parameters(list(y, x))) {
      apply_to_parameters("atan2", list(y, x))
    }
  ),
  list(
    c = NULL, max = NULL, min = NULL, `%in%` = "match", p.adjust = c("order", "pmin"),
    sapply = "simplify2array", replicate = "sapply",
    proportions = c("marginSums", "sweep"), prop.table = c("marginSums", "sweep")
  ),
  distribution_versions()
)

version_names <- c(names(device_versions), mask_names)

# Each is made when it is first needed.
made_versions <- new.env()

# Whether `f` is R's own function of this name, or our mask of it in either of its forms.
is_standard <- function(f, name) {
  is.function(f) && (identical(f, own_function(name)) || !is.null(ways[[name]]) &&
    (identical(f, get(name, environment(masked))) || identical(environment(f)$.mask_of, name)))
}

device_version <- function(name) {
  if (name %in% mask_names) {
    return(get(name, environment(masked)))
  }
  if (is.null(made_versions[[name]])) {
    made <- made_once(name, make_version)
    row <- device_versions[[name]]
    for (seen in if (is.character(row)) row) assign(seen, device_version(seen), environment(made))
    made_versions[[name]] <- made
  }
  made_versions[[name]]
}

make_version <- function(name) {
  own <- own_function(name)
  row <- device_versions[[name]]
  if (is.null(row)) {
    return(with_any_dispatch(name))
  }
  if (is.character(row)) {
    # Until device_version() fills them in, they keep the compiler from building R's own in.
    seen <- sapply(row, function(name) NULL, simplify = FALSE)
    return(as.function(c(formals(own), body(own)), list2env(seen, parent = environment(own))))
  }
  with_row(own, row)
}

with_row <- function(own, row) {
  ours <- setdiff(intersect(all.names(row), ls(environment(masked))), mask_names)
  code <- bquote({
    .on_device <- .(row)
    if (is.null(.on_device)) .(body(own)) else .on_device
  })
  as.function(
    c(formals(own), code), list2env(mget(ours, environment(masked)), parent = environment(own))
  )
}

# Scalar loops call these, so the ordinary way is short.
with_any_dispatch <- function(name) {
  ours <- if (name == "c") quote(c.gpu_array(...)) else bquote(summary_of_parts(.(name), ...))
  eval(bquote(function(...) {
    switch(.Call(`_gpubase_cpp_who_dispatches`, list(...)),
      .(as.name(name))(...),
      .(ours),
      do.call(.(as.name(name)), list(...), quote = TRUE, envir = parent.frame())
    )
  }), environment(masked))
}

# The name under which `f` is one of `names` in base R or among our own versions, or NULL.
known_function <- function(f, names) {
  for (name in if (is.function(f)) names) {
    if (is_standard(f, name) || identical(f, made_versions[[name]])) {
      return(name)
    }
  }
}

# The function that code would have seen in the place of `f` without gpu_accelerate().
stood_in_for <- function(f) {
  name <- known_function(f, version_names)
  if (is.null(name)) environment(f)$.copy_of %||% f else own_function(name)
}

# As match.fun(), but NULL if there is none.
function_named <- function(f, frame) {
  if (is_one_string(f)) get0(f, frame, "function") else f
}
