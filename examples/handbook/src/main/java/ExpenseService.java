import java.util.List;

final class ExpenseService {
    record Claim(String employeeId, long amount) {}

    static long getExpenseSummary(List<Claim> claims, String employeeId) {
        return claims.stream().filter(claim -> claim.employeeId().equals(employeeId)).mapToLong(Claim::amount).sum();
    }
}
