import numpy as np
import pandas as pd
import pytest

import survkern as sk
from survkern import metrics
from tests.metrics.cohorts import breast_cancer, simulated
from tests.references import in_r


def pair(found):
    return [found.estimate, found.se]


def test_rotterdams_model_on_gbsg_as_published():
    old, new = breast_cancer()
    y, risk, earlier = sk.make_target(new.time, new.status), new["risk5"], new["risk4.99"]
    assert (old.status.sum(), new.status.sum()) == (1275, 285)
    found = [
        *pair(metrics.harrell_c(y, risk, 5)),
        metrics.uno_c(y, risk, 5).estimate,
        metrics.observed_expected(y, risk, 5).estimate,
        metrics.slope(y, risk, 5).estimate,
        *pair(metrics.auc(y, earlier, 4.99)),
        *pair(metrics.brier(y, earlier, 4.99)),
        metrics.scaled_brier(y, earlier, 4.99).estimate,
    ]
    expected = [0.65240, 0.01672, 0.63537, 1.01739, 1.05620]
    expected += [0.67746, 0.02803, 0.22478, 0.00785, 0.10064]
    assert found == pytest.approx(expected, abs=5e-6)
    printed = [metrics.ici(y, risk, 5).estimate, metrics.net_benefit(y, risk, 5).loc[0.23, "model"]]
    assert printed == pytest.approx([0.030, 0.362], abs=5e-4)


@pytest.mark.parametrize("tied", [False, True])
def test_concordance_with_weights_clusters_entry_and_competing_risks(tied):
    d, y = simulated(tied=tied)
    late, y_late = simulated(tied=tied, entry=True)
    both, y_both = simulated(tied=tied, competing=True)
    expected = in_r(
        """
        one <- function(fit) with(fit, c(1 - concordance, sqrt(var)))
        both$stay <- ifelse(both$status == 2, max(both$time) + 1, both$time)
        two <- concordancefit(Surv(d$time, d$status), cbind(d$p, d$q), reverse = TRUE)
        rbind(
            one(concordance(Surv(time, status) ~ p, d)),
            one(concordance(Surv(time, status) ~ p, d, ymax = 4, weights = w, cluster = id)),
            one(concordance(Surv(time, status) ~ p, d, timewt = "n/G2")),
            one(concordance(Surv(time, status) ~ p, d, timewt = "n/G2", ymax = 4, weights = w, cluster = id)),
            one(concordance(Surv(entry, time, status) ~ p, late, weights = w)),
            one(concordance(Surv(stay, status == 1) ~ p, both)),
            with(two, c(-diff(concordance), sqrt(c(1, -1) %*% var %*% c(1, -1)))))
        """,
        d=d,
        late=late,
        both=both,
    )
    found = [
        metrics.harrell_c(y, d.p),
        metrics.harrell_c(y, d.p, 4, d.w, d.id),
        metrics.uno_c(y, d.p),
        metrics.uno_c(y, d.p, 4, d.w, d.id),
        metrics.harrell_c(y_late, late.p, sample_weight=late.w),
        metrics.harrell_c(y_both, both.p),
        metrics.harrell_c(y, d.p) - metrics.harrell_c(y, d.q),
    ]
    np.testing.assert_allclose([pair(each) for each in found], expected, atol=1e-10)
    plain = sk.concordance(y_late, late.p, late.w), sk.concordance(y_both, both.p)
    assert plain == pytest.approx(expected.iloc[4:6, 0].tolist(), abs=1e-10)


# Recorded from riskRegression 2026.3.11 by benchmarks/validation.py, which runs it live: the AUC,
# the Brier score and the paired differences of each, with standard errors; and the scaled Brier.
SCORE = {
    (False, False): [0.772602762, 0.031369419, 0.195564468, 0.013180473, -0.077399989, 0.03207813, 0.024092416, 0.011413172, 0.214892174],
    (False, True): [0.748722248, 0.031968263, 0.202958438, 0.013479344, -0.0853407, 0.03116719, 0.027246631, 0.011245967, 0.145806731],
    (True, False): [0.771009431, 0.031103765, 0.194021894, 0.013402781, -0.077172943, 0.032264512, 0.025570568, 0.011784982, 0.216614116],
    (True, True): [0.744810404, 0.031955624, 0.202830492, 0.013816451, -0.082083609, 0.031502648, 0.027185002, 0.011700682, 0.135764917],
}  # fmt: skip


@pytest.mark.parametrize(("tied", "competing"), SCORE)
def test_the_auc_and_the_brier_score_are_those_of_riskregression(tied, competing):
    d, y = simulated(tied=tied, competing=competing)
    auc, brier = ([f(y, p, 4) for p in (d.p, d.q)] for f in (metrics.auc, metrics.brier))
    found = np.ravel([pair(e) for e in (auc[0], brier[0], auc[1] - auc[0], brier[1] - brier[0])])
    estimates = [*found[::2], metrics.scaled_brier(y, d.p, 4).estimate]
    assert estimates == pytest.approx(SCORE[tied, competing][::2], abs=1e-8)
    # Score's influence function treats time as continuous. Ours is the exact derivative.
    assert found[1::2] == pytest.approx(SCORE[tied, competing][1::2], rel=0.01 if tied else 1e-5)


def test_the_observed_curves_are_survfits():
    d, y = simulated(tied=True, competing=True)
    late, y_late = simulated(competing=True, entry=True)
    expected = in_r(
        """
        at <- function(fit) summary(fit, times = c(1, 2.5, 4, 9))
        km <- at(survfit(Surv(time, status > 0) ~ 1, d, conf.type = "log-log"))
        aj <- at(survfit(Surv(time, factor(status)) ~ 1, d))
        all <- at(survfit(Surv(entry, time, factor(status)) ~ 1, late,
                          weights = w, cluster = id, id = seq_along(w)))
        median <- quantile(survfit(Surv(time, status == 0) ~ 1, d), 0.5)$quantile
        cbind(km$surv, km$lower, km$upper, km$std.err, km$n.risk, aj$pstate[, 2], aj$std.err[, 2],
              all$pstate[, 2], all$std.err[, 2], median)
        """,
        d=d,
        late=late,
    ).to_numpy()
    times, columns = [1, 2.5, 4, 9], ["estimate", "se"]
    found = [
        metrics.kaplan_meier(y, times),
        metrics.aalen_johansen(y, times)[columns],
        metrics.aalen_johansen(y_late, times, late.w, late.id)[columns],
    ]
    np.testing.assert_allclose(pd.concat(found, axis=1), expected[:, :-1], atol=1e-10)
    assert metrics.median_follow_up(y) == expected[0, -1]


def test_known_risks_with_competing_death_and_with_delayed_entry():
    d = in_r(
        """rbind(
        with(mgus2, data.frame(entry = 0, time = ifelse(pstat == 1, ptime, futime),
                               status = ifelse(pstat == 1, 1, 2 * death), cohort = "mgus2")),
        with(myeloma, data.frame(entry, time = futime, status = death, cohort = "myeloma")))"""
    )
    mgus, myeloma = (part for _, part in d[d.entry < d.time].groupby("cohort"))
    incidence = metrics.aalen_johansen(sk.make_target(mgus.time, mgus.status, 1, 0), [120, 240])
    assert incidence.estimate.tolist() == pytest.approx([0.0637, 0.0998], abs=5e-5)
    y = sk.make_target(myeloma.time, myeloma.status, entry=myeloma.entry)
    assert metrics.kaplan_meier(y, 5 * 365.25).estimate.item() == pytest.approx(0.2156, abs=5e-5)


def test_calibration_and_net_benefit_from_plain_r():
    d, y = simulated(rows=301, tied=True)
    both, y_both = simulated(competing=True)
    curve = metrics.calibration_curve(y, d.q, 4).iloc[[0, 40, 99]]
    expected = in_r(
        """
        link <- function(p) log(-log(1 - p))
        knots <- quantile(link(d$q), c(0.1, 0.5, 0.9))
        cut <- with(d, Surv(pmin(time, 4), status * (time <= 4)))
        smooth <- coxph(cut ~ splines::ns(link(q), knots = knots[2], Boundary.knots = knots[-2]), d)
        at <- summary(survfit(smooth, grid, conf.type = "log-log"), times = 4)
        plain <- coxph(cut ~ link(q), d)
        robust <- coxph(cut ~ link(q), d, weights = w, cluster = id)
        g <- survfit(Surv(time, status == 0) ~ 1, both)
        both$known <- with(both, (time > 4 | status > 0) / stepfun(g$time, c(1, g$surv))(pmin(time, 4)))
        binomial <- glm(I(time <= 4 & status == 1) ~ link(q), quasibinomial("cloglog"), both,
                        weights = known, control = list(epsilon = 1e-14))
        benefit <- sapply(c(0.2, 0.35, 0.5), function(t) {
            risk <- summary(survfit(Surv(time, factor(status)) ~ 1, both[both$q >= t, ]), times = 4)$pstate[2]
            mean(both$q >= t) * (risk - (1 - risk) * t / (1 - t))
        })
        c(1 - c(at$surv, at$upper, at$lower), coef(plain), sqrt(vcov(plain)), coef(robust),
          sqrt(vcov(robust)), coef(binomial)[2], benefit) |> unname()
        """,
        d=d,
        both=both,
        grid=pd.DataFrame({"q": curve.index}),
    )
    found = [
        *curve.to_numpy().ravel("F"),
        *pair(metrics.slope(y, d.q, 4)),
        *pair(metrics.slope(y, d.q, 4, d.w, d.id)),
        metrics.slope(y_both, both.q, 4).estimate,
        *metrics.net_benefit(y_both, both.q, 4, thresholds=[0.2, 0.35, 0.5])["model"],
    ]
    # The band takes the baseline's variance from the patients' influences, and R from the model.
    np.testing.assert_allclose(found[3:9], expected["x"][3:9], atol=0.003)
    del found[3:9]
    np.testing.assert_allclose(found, np.delete(expected["x"], slice(3, 9)), atol=1e-6)
