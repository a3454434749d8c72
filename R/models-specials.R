# survival's special terms. To any other fitter they would pass for ordinary predictors.

special_advice <- local({
  frailty <- "gpubase fits no frailties. A `cluster()` term gives a survival model robust errors."
  c(
    strata = paste(
      "Only `gpu_family(\"cox\")` has strata. A factor gives each its own intercept, and `scale =`",
      "gives each its own scale in a parametric survival model."
    ),
    cluster = "For clustered errors, use `vcov(fit, cluster = )`.",
    tt = "Split the follow-up with `survival::survSplit()`, and give start and stop times.",
    pspline = "gpubase fits no penalised terms. Use `splines::ns()`.",
    ridge = "gpubase fits no penalised terms.",
    frailty = frailty, frailty.gamma = frailty, frailty.gaussian = frailty, frailty.t = frailty
  )
})

# The name of the special term that `code` is, or "". Users' own functions may have those names.
special_name <- function(code, envir) {
  head <- if (is.call(code)) code[[1]]
  is_qualified <- function_name(head) %in% c("::", ":::")
  if (is_qualified && identical(as.character(head[[2]]), "survival")) {
    name <- as.character(head[[3]])
    return(if (name %in% names(special_advice)) name else "")
  }
  name <- function_name(code)
  if (!name %in% names(special_advice)) {
    return("")
  }
  found <- get0(name, envir, "function")
  if (is.null(found) || environmentName(environment(found)) == "survival") name else ""
}

# Those that are `known` may stand as a term's variables.
refuse_specials <- function(formula, known = character()) {
  if (!any(all.names(formula) %in% names(special_advice))) {
    return(invisible())
  }
  variables <- attr(as_input_error(terms(formula, allowDotAsName = TRUE), "`formula`"), "variables")
  for (code in as.list(variables)[-1]) {
    name <- special_name(code, environment(formula))
    if (nzchar(name) && !name %in% known) {
      stop_input("This model cannot have a `", name, "()` term. ", special_advice[[name]])
    }
  }
}
