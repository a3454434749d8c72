# A design describes a model matrix, which the device expands; see src/models/design.h. Its terms
# are lists of parts, and a part has the columns of one variable.

# What model.matrix() would make of a frame, as the variables and codes of each term.
design_layout <- function(terms, frame, contrasts, is_sparse = FALSE) {
  codes <- without_response(attr(terms, "factors"), attr(terms, "response"))
  variables <- as.list(frame)[seq_len(length(attr(terms, "variables")) - 1)]
  is_used <- if (length(codes) > 0) rowSums(codes) > 0 else logical(length(variables))
  variables[is_used] <- lapply(variables[is_used], as_variable)
  for (k in which(is_used)) check_predictor(variables[[k]], names(variables)[[k]])
  is_factor <- is_used & vapply(variables, is.factor, NA)
  variables[is_factor] <- with_contrasts(variables[is_factor], contrasts, is_sparse)
  has_intercept <- attr(terms, "intercept") > 0
  # Without an intercept, the first factor keeps all its levels.
  if (!has_intercept) codes[utils::head(which(codes > 0 & is_factor), 1)] <- 2L
  numbers <- Filter(function(k) any(codes[, k] > 0), seq_along(attr(terms, "term.labels")))
  described <- lapply(numbers, function(k) {
    used <- unname(which(codes[, k] > 0))
    list(number = k, variables = used, names = rownames(codes)[used], codes = codes[used, k])
  })
  widths <- vapply(described, function(term) {
    prod(mapply(coded_width, variables[term$variables], term$codes))
  }, 0)
  if (is_sparse) check_sparse_width(sum(widths) + has_intercept, "the model matrix")
  check_dims(c(nrow(frame), sum(widths)))
  list(
    variables = variables, terms = described, has_intercept = has_intercept,
    assign = c(if (has_intercept) 0L, rep(numbers, widths)),
    contrasts = if (any(is_factor)) lapply(variables[is_factor], attr, "contrasts")
  )
}

without_response <- function(codes, response) {
  if (response > 0 && length(codes) > 0) {
    is_response <- codes[response, ] > 0 & colSums(codes > 0) == 1
    if (any(is_response)) {
      warn_gpubase("input", "the response appeared on the right-hand side and was dropped")
      codes[, is_response] <- 0L
    }
  }
  codes
}

# As model.matrix() does, a design reads the stored numbers, whatever their class. Those of an
# integer64 are not its values.
check_predictor <- function(x, name) {
  if (!typeof(x) %in% c("double", "integer", "logical") || inherits(x, "integer64")) {
    stop_input(
      "`", name, "` is ", describe_value(x), ", which a model cannot use. Convert it with ",
      "`as.double()` or `factor()`."
    )
  }
}

as_variable <- function(x) {
  if (is.character(x) && NCOL(x) == 1) {
    with_levels_of(x, sort(unique(as.vector(x))))
  } else if (is.logical(x) && !is.matrix(x)) {
    structure(as.vector(x) + 1L, levels = c("FALSE", "TRUE"), class = "factor")
  } else {
    x
  }
}

with_contrasts <- function(factors, given, is_sparse) {
  if (!is.null(given) && (!is.list(given) || is.null(names(given)))) {
    stop_input("`contrasts` must be a named list.")
  }
  for (name in setdiff(names(given), names(factors))) {
    warn_gpubase("input", "variable '", name, "' is absent, its contrast will be ignored")
  }
  Map(function(x, name) {
    chosen <- given[[name]]
    # A function would make a dense matrix of the levels at once.
    if (is_sparse && is.function(chosen)) check_sparse_width(nlevels(x) - 1, paste0("`", name, "`"))
    if (is.matrix(chosen)) {
      contrasts(x, ncol(chosen)) <- chosen
    } else if (!is.null(chosen) || is.null(attr(x, "contrasts"))) {
      contrasts(x) <- chosen %||% as.character(getOption("contrasts"))[[1 + is.ordered(x)]]
    }
    x
  }, factors, names(factors))
}

# `code` is 1 for contrasts and 2 for all levels.
coded_width <- function(x, code) {
  if (!is.factor(x)) {
    return(NCOL(x))
  }
  if (code == 2) nlevels(x) else ncol(attr(x, "contrasts")) %||% (nlevels(x) - 1)
}

# As factor(x, levels), which takes several times as long.
with_levels_of <- function(x, levels) {
  codes <- if (is.factor(x)) match(levels(x), levels)[x] else match(x, levels)
  structure(codes, levels = levels, class = c(if (is.ordered(x)) "ordered", "factor"))
}

# A matrix with a row for each level.
factor_coding <- function(x, code, is_sparse = FALSE) {
  chosen <- if (code == 1) attr(x, "contrasts")
  if (code == 1 && !is.character(chosen)) {
    return(chosen)
  }
  if (code == 2) {
    return(contr.treatment(levels(x), contrasts = FALSE, sparse = is_sparse))
  }
  make <- get(chosen, globalenv(), mode = "function")
  can_be_sparse <- is_sparse && "sparse" %in% names(formals(make)) && chosen != "contr.poly"
  if (can_be_sparse) make(levels(x), sparse = TRUE) else make(levels(x))
}

column_labels <- function(x, name, is_coding = FALSE) {
  paste0(name, if (is_coding || NCOL(x) > 1) colnames(x) %||% seq_len(NCOL(x)))
}

number_part <- function(values, is_constant = FALSE) {
  list(values = values, width = NCOL(values), table = NULL, is_constant = is_constant)
}

design_part <- function(x, name, code) {
  if (!is.factor(x)) {
    return(c(number_part(x), list(names = column_labels(x, name))))
  }
  coding <- as.matrix(factor_coding(x, code))
  list(
    values = x, width = ncol(coding), table = rbind(0, coding), is_constant = FALSE,
    names = column_labels(coding, name, TRUE)
  )
}

new_design <- function(terms, rows, labels, claim = NULL) {
  structure(
    list(terms = terms, rows = rows, labels = labels, claim = claim), class = "gpubase_design"
  )
}

dense_design <- function(terms, frame, contrasts) {
  layout <- design_layout(terms, frame, contrasts)
  parts <- lapply(layout$terms, function(term) {
    unname(Map(design_part, layout$variables[term$variables], term$names, term$codes))
  })
  names <- lapply(parts, function(term) {
    Reduce(function(a, b) as.vector(outer(a, b, paste, sep = ":")), lapply(term, `[[`, "names"))
  })
  labels <- list(
    row.names(frame), c(character(), if (layout$has_intercept) "(Intercept)", unlist(names))
  )
  design <- new_design(c(if (layout$has_intercept) list(list()), parts), nrow(frame), labels)
  structure(design, assign = layout$assign, contrasts = layout$contrasts)
}

formula_design <- function(terms, frame, contrasts, sparse) {
  if (isTRUE(sparse)) {
    sparse_design(terms, frame, contrasts)
  } else {
    dense_design(terms, frame, contrasts)
  }
}

is_design <- function(x) {
  inherits(x, "gpubase_design")
}

#' @export
dim.gpubase_design <- function(x) {
  c(x$rows, length(x$labels[[2]]))
}

#' @export
dimnames.gpubase_design <- function(x) {
  x$labels
}

row_labels <- function(x) {
  if (is_matrix(x)) dimnames(x)[[1]] else names(x)
}

# A design, or a sparse matrix in R, with a column for each of the coefficients `names`.
with_intercept <- function(x, adds_intercept, names) {
  if (is_design(x)) {
    return(x)
  }
  if (!is_sparse(x)) {
    terms <- c(if (adds_intercept) list(list()), list(list(number_part(x))))
    return(new_design(terms, NROW(x), list(row_labels(x), names)))
  }
  x <- if (is_gpu_sparse(x)) as_host_sparse(x) else as_compressed_columns(x, "x")
  if (adds_intercept) x <- with_ones(x)
  x@Dimnames[2] <- list(names)
  x
}

with_host_values <- function(design, must_move) {
  design$terms <- lapply(design$terms, lapply, function(part) {
    if (must_move(part$values)) part$values <- to_host(part$values)
    part
  })
  design
}

# As model.matrix() gives it.
host_matrix <- function(x) {
  if (!is_design(x)) {
    return(x)
  }
  values <- cpp_design_values(with_host_values(x, is_gpu_array))
  attributes(values) <- list(
    dim = dim(x), dimnames = x$labels, assign = attr(x, "assign"), contrasts = attr(x, "contrasts")
  )
  values
}
