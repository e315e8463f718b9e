* Sums of Wick pairings for a Hermitian matrix with the weight exp(-tr M^2/2 - g tr M^4/4), in FORM.
*
*     form -q -d POWER=2 -d ORDER=6 -d METHOD=tuned matrix_models.frm
*
* It prints the mean of tr M^POWER through g^ORDER as `series`. Both methods take one leg at a time
* and join it to each other leg, or to a new vertex, so that no vacuum diagram appears.
*
* METHOD=plain  keeps the indices of every M(i,j), as a program for any action must, and renumbers
*               them after each line so that FORM can merge equal terms.
* METHOD=tuned  has the joins worked out by hand for this one model. A trace is t(n), and a leg of
*               the shortest splits it, joins it to another trace, or makes it longer by a vertex.
#-
Off statistics;
Format nospaces;

#define LINES "{`POWER'/2+2*`ORDER'}"
Symbols N, g(:`ORDER'), n, m, k, pick(:1);
Dimension N;
Indices i, j, a, b, i1, ..., i`POWER';
CFunctions t, first, mate, M;

#if `METHOD' == tuned
    Local series = t(`POWER');
    #do line = 1, `LINES'
        id once t(n?) = first(n);
        if (count(first,1));
            id t(m?) = t(m) + pick * mate(m);
            id first(n?) * mate(m?) * pick = m * t(n + m - 2);
            id first(n?) = sum_(k, 0, n - 2, t(k) * t(n - 2 - k)) - g * t(n + 2);
            id t(0) = N;
        endif;
        .sort
    #enddo
#else
    Local series = <M(i1,i2)> * ... * <M(i{`POWER'-1},i`POWER')> * M(i`POWER',i1);
    sum i1, ..., i`POWER';
    .sort
    #do line = 1, `LINES'
        id once M(i?,j?) = first(i,j);
        if (count(first,1));
            id M(i?,j?) = M(i,j) + pick * mate(i,j);
            id first(i?,j?) * mate(a?,b?) * pick = d_(i,b) * d_(j,a);
            id first(i?,j?) = - g * M(i,a) * M(a,b) * M(b,j);
            sum a, b;
        endif;
        renumber 0;
        .sort
    #enddo
#endif
Print;
.end
