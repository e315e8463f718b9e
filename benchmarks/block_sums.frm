* The mean prediction on the symmetric two-class task with Gaussian disorder, in FORM.
*
*     form -q -d ORDER=3 -d METHOD=tuned block_sums.frm
*
* A sign for each point maps the two classes onto one class of D points. The kernel is then m + eta
* with m = c delta + b, and eta is Gaussian with a zero diagonal: an entry has the variance K, and
* two entries that share one point have the covariance v. With lam = c + b D and u = b/lam, the
* inverse of m is (delta - u)/c, and the term of order n is y/(lam c^(2n-1)) times the average of
*
*     line = sum over all points of (u eta - star) (delta - u) eta ... (delta - u) eta
*
* with 2n random factors, where star is the test point's row of eta. Each order from 1 on is printed
* as numerator<n> and denominator<n>.
*
* METHOD=plain  writes out every diagram, then puts in one vertex or propagator at a time.
* METHOD=tuned  never writes out a diagram. It walks along the line and pairs as it goes, so all
*               diagrams that have the same unpaired factors at some point share the work after it.
#-
Off statistics;
Format nospaces;

#define LENGTH "{2*`ORDER'}"
#define POINTS "{4*`ORDER'}"
Symbols y, b, c, lam, K, v, w, u, D, pick(:1);
Indices i, j, k, l, new, i1, ..., i`POINTS';
CFunctions eta(symmetric), star, head, next, paired, mate, same, C, G;

* Wick's theorem: the factor that is marked as paired meets each of the others in turn.
#procedure wick
    if (count(paired,1));
        id eta(i?,j?) = eta(i,j) + pick*mate(i,j);
        id star(j?) = star(j) + pick*mate(j);
        id pick*mate(?a)*paired(?b) = C(?a,?b);
        id paired(?a) = 0;
    endif;
#endprocedure

* Every index is summed freely, and gets its factor D when it is made. A Kronecker delta between
* two different indices removes one of them and takes that factor back.
#procedure deltas
    repeat;
        id same(i?,i?) = 1;
        id once same(i?,j?) = replace_(i,j)/D;
    endrepeat;
#endprocedure

* One covariance as a sum of deltas, with w = K - 2v. With three indices it is that of star and eta.
#procedure covariance
    id once C(i?,j?,k?,l?) =
        v*(same(i,k) + same(i,l) + same(j,k) + same(j,l))
        - 2*v*same(i,j)*(same(j,k) + same(j,l)) - 2*v*same(k,l)*(same(i,l) + same(j,l))
        + w*(same(i,k)*same(j,l) + same(i,l)*same(j,k))
        + (4*v - 2*w)*same(i,j)*same(j,k)*same(k,l);
    al once C(j?,k?,l?) = v*(same(j,k) + same(j,l) - 2*same(j,k)*same(k,l));
    #call deltas
#endprocedure

* Rename the indices so that equal terms merge, and let the next module see each product of
* functions once, not once for each monomial. Exchanging pairs of names (Renumber 0) misses a few
* merges, but is several times faster than trying every order. Kept brackets need named indices.
#procedure merge
    Sum new, i1, ..., i`POINTS';
    Renumber 0;
    multiply replace_(<N1_?,i1>, ..., <N`POINTS'_?,i`POINTS'>);
    Bracket head, eta, star;
    .sort
    Keep brackets;
#endprocedure

#switch `METHOD'
#case plain
    Local line =
    #do n = 1, `ORDER'
        + D^{4*`n'-1}*(u*D*eta(i1,i2) - star(i2))
        #do t = 2, {2*`n'}
            *G(i{2*`t'-2},i{2*`t'-1})*eta(i{2*`t'-1},i{2*`t'})
        #enddo
    #enddo
    ;
    #do n = 1, `ORDER'
        id once eta(i?,j?) = paired(i,j);
        #call wick
        .sort
    #enddo
    #do n = 1, `ORDER'
        #call covariance
        .sort
    #enddo
    #do t = 2, `LENGTH'
        id once G(i?,j?) = same(i,j) - u;
        #call deltas
        .sort
    #enddo
    #break
#case tuned
*   head holds the index at which the line goes on. A term without it is finished.
    Local line = D*(u*D*eta(i1,i2) - star(i2))*head(i2);
    #do t = 2, `LENGTH'
        id head(i?) = head(i) - u*D*head(new);
        #call merge
        id head(i?) = D*head(new)*(paired(i,new) + next(i,new));
        #call wick
        id next(i?,j?) = eta(i,j);
        if (count(eta,1,star,1) > {`LENGTH'-`t'}) discard;
        #call covariance
        if (count(eta,1,star,1) == 0) id head(i?) = 1 + head(i);
        #call merge
    #enddo
    id head(i?) = 0;
    #break
#default
    #message METHOD must be plain or tuned
    #terminate 1
#endswitch
.sort

Drop line;
#do n = 1, `ORDER'
    Local numerator`n' = y*lam^{2*`n'}*line;
#enddo
#do n = 1, `ORDER'
    if (expression(numerator`n') && (count(v,1,w,1) != `n')) discard;
#enddo
id u = b/lam;
id w = K - 2*v;
.sort
id lam = c + b*D;
.sort
#do n = 1, `ORDER'
    Local denominator`n' = c^{2*`n'-1}*lam^{2*`n'+1};
#enddo
Print;
.end
